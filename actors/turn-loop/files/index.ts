import { dirname } from "node:path";
import type { SearchScope } from "#src/domain/files/jobs.ts";
import type { toolOperations } from "#src/domain/files/operations.ts";
import { maskForFile, secretsInCredentialFiles } from "#src/domain/secrets/in-files.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { physicalPath } from "#src/lib/paths.ts";
import type { Handlers } from "#src/runtime/actor/handlers.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { Loop } from "../loop.ts";
import { assertNoMaskCopied } from "./copied-masks.ts";
import { editFile } from "./edit.ts";
import { readFile } from "./read.ts";
import { sightingsOf } from "./seen.ts";
import { explain, inspect, locate } from "./target.ts";
import { type Knowledge, writeFile } from "./write.ts";

export function fileHandlers({
  runtime,
  sessions,
  recorder,
}: Loop): Pick<Handlers<"turn-loop">, keyof typeof toolOperations> {
  const home = physicalPath(runtime.home);
  /** Calls run in parallel, and two edits of one file must not lose one. */
  const changes = new KeyedLock();

  async function knowledgeOf({ session_id = "", cwd, env }: Caller, path: string): Promise<Knowledge> {
    const session = await sessions.get(session_id);
    const [{ messages }, { secrets }] = await Promise.all([session.history(), session.surroundings()]);
    return {
      sightings: sightingsOf(messages, path),
      mask: maskForFile(path, secrets, secretsInCredentialFiles(cwd, env.HOME)),
      assertNoMaskCopied: (before, after, label) => assertNoMaskCopied(messages, before, after, label),
      recording: (saving, save) => recorder.saving(session_id, saving, save),
    };
  }

  async function scopeOf(path: string, caller: Caller): Promise<SearchScope> {
    const target = locate(path, caller, home, "read");
    const stats = await explain(target, () => inspect(target, "file or folder"));
    // A search may reach into another project, whose own rules hold there as well.
    const projects = new Set([caller.cwd, stats.isDirectory() ? target.path : dirname(target.path)].map(projectOf));
    const denied = await Promise.all(
      [...projects].map(async (project) => ({
        rules: (await runtime.settings(project)).config.permissions.deny,
        project,
      })),
    );
    const session = await sessions.get(caller.session_id ?? "");
    const { label, sandboxed, inTemp, hidden = [] } = target;
    return {
      root: target.path,
      label: label === "." ? "" : label,
      denied: [...denied, { rules: caller.deny ?? [], project: projectOf(caller.cwd) }],
      hidden,
      home: inTemp ? undefined : home,
      sandboxed,
      secrets: (await session.surroundings()).secrets,
      credentials: secretsInCredentialFiles(caller.cwd, caller.env.HOME),
      withholdsCredentials: session.state.mode !== "auto",
    };
  }

  return {
    async read({ path, ...range }, { caller, signal }) {
      const target = locate(path, caller, home, "read");
      const { mask } = await knowledgeOf(caller, target.path);
      return explain(target, () => readFile(target, range, mask, signal));
    },
    async write({ path, content }, { caller }) {
      const target = locate(path, caller, home, "write");
      const known = await knowledgeOf(caller, target.path);
      return changes.take(target.path, () => explain(target, () => writeFile(target, content, known, caller.umask)));
    },
    async edit({ path, ...change }, { caller }) {
      const target = locate(path, caller, home, "write");
      const known = await knowledgeOf(caller, target.path);
      return changes.take(target.path, () => explain(target, () => editFile(target, change, known)));
    },
    async grep({ path = ".", ignore_case = false, context = 0, files_only = false, ...rest }, { caller }) {
      const query = { ...rest, ignore_case, context, files_only };
      return { output: await runtime.job("files.grep", { scope: await scopeOf(path, caller), query }) };
    },
    async glob({ path = ".", pattern }, { caller }) {
      return { output: await runtime.job("files.glob", { scope: await scopeOf(path, caller), pattern }) };
    },
  };
}
