import * as z from "zod";
import { eventSections } from "#src/domain/automation/config/sections.ts";
import { shellSections } from "#src/domain/commands/config.ts";
import { machineSections } from "#src/domain/machines/config.ts";
import { modelSections } from "#src/domain/models/config.ts";
import { notifySections } from "#src/domain/notifications/config.ts";
import { toolSections } from "#src/domain/permissions/config.ts";
import { limitSections } from "#src/domain/sessions/config.ts";
import { daemonSections } from "./daemon-section.ts";

export const configSchema = z.strictObject({
  ...modelSections,
  ...toolSections,
  ...limitSections,
  ...shellSections,
  ...machineSections,
  ...daemonSections,
  ...notifySections,
  ...eventSections,
});

export type Config = z.infer<typeof configSchema>;

/** What is in force in one directory. */
export interface Settings {
  config: Config;
  /** Whether any hook or plugin is installed. Without one, nobody need ask the hooks actor anything. */
  has_hooks: boolean;
}
