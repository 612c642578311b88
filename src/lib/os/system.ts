import { existsSync } from "node:fs";
import { darwin } from "./darwin.ts";
import { linux } from "./linux.ts";
import type { System } from "./types.ts";

/** A Linux without /proc is treated as macOS is, which is how that half is tested. */
const onLinux = (): System => (existsSync("/proc/self/stat") ? linux : { ...darwin, libc: linux.libc });

export const system: System = process.platform === "linux" ? onLinux() : darwin;
