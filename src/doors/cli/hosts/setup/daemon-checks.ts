import { statfsSync } from "node:fs";
import { readText } from "#src/lib/files.ts";
import { figure } from "#src/lib/wording.ts";
import { loadConfig } from "#src/runtime/config/load.ts";
import { productVersion } from "#src/runtime/install/installation.ts";
import { installedService } from "#src/runtime/install/service.ts";
import type { Check, Finding } from "./doctor.ts";
import { selfTest } from "./self-test.ts";
import { servicePlan } from "./service-files.ts";

const LOW_DISK_MIB = 500;

/** The unit without its PATH, which is that of whoever installed it. */
const withoutPath = (content = ""): string => content.replace(/^Environment="PATH=.*|<key>PATH<\/key>.*/m, "");

export const daemonChecks: Check[] = [
  {
    name: "daemon",
    async run(client) {
      let status = await client.call("daemon_status", {});
      // On a busy machine the keeper of a daemon that has just started is not up yet.
      for (let tries = 1; status.keeper_pid === null && tries < 4; tries++)
        status = await client.call("daemon_status", {});
      const { pid, version, keeper_pid, actors, home } = status;
      const findings: Finding[] = [{ status: "ok", detail: `version ${version}, pid ${pid}, home ${home}` }];
      if (version !== productVersion()) {
        findings.push({ status: "warn", detail: `this command is ${productVersion()}`, fix: "wakeful daemon restart" });
      }
      for (const { name, state, last_error } of actors) {
        if (state !== "failed" && state !== "unresponsive") continue;
        const detail = `the ${name} actor is ${state}: ${last_error ?? "no error was recorded"}`;
        findings.push({ status: "fail", detail, fix: `wakeful daemon logs; wakeful admin restart-actor ${name}` });
      }
      if (keeper_pid === null)
        findings.push({ status: "fail", detail: "no keeper answers", fix: "wakeful daemon logs" });
      return findings;
    },
  },
  selfTest,
  {
    name: "config",
    async run(client) {
      // The daemon goes by the last good config, so the file as it is now is read here.
      loadConfig(client.home);
      const problems = await client.call("config_problems", {});
      if (problems.length === 0) return [{ status: "ok", detail: "nothing in it is refused" }];
      return problems.map(({ file, reason, untrusted }) => ({
        status: untrusted ? "warn" : "fail",
        detail: `${file}: ${reason}`,
        fix: untrusted ? "wakeful admin trust" : "Mend it, then run wakeful admin reload",
      }));
    },
  },
  {
    name: "disk",
    run({ home }) {
      const { bavail, bsize } = statfsSync(home);
      const freeMiB = Math.floor((bavail * bsize) / 2 ** 20);
      const detail = `${figure(freeMiB)} MiB free`;
      if (freeMiB >= LOW_DISK_MIB) return [{ status: "ok", detail }];
      return [{ status: "warn", detail, fix: `Free some space on the disk of ${home}` }];
    },
  },
  {
    name: "service",
    run({ home }) {
      const service = installedService(home);
      const fix = "wakeful daemon install";
      if (!service) return [{ status: "warn", detail: "after a reboot nothing runs until a client calls", fix }];
      if (withoutPath(readText(service.path)) === withoutPath(servicePlan(home).content)) {
        return [{ status: "ok", detail: service.path }];
      }
      return [{ status: "warn", detail: `${service.path} was edited, or is for another copy of Wakeful or Node`, fix }];
    },
  },
];
