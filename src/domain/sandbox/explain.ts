// Tells from a contained command's output whether the sandbox stood in its way.
import { basename } from "node:path";
import { isWithin } from "#src/lib/paths.ts";

const READ_ONLY = /read-only file system/i;
const NO_NETWORK =
  /network is unreachable|could not resolve host|temporary failure in name resolution|getaddrinfo (?:EAI_AGAIN|ENOTFOUND)|connect ENETUNREACH/i;
/** These turn up in ordinary output too, so they count only where the command failed. */
const MAYBE_READ_ONLY = /\bEROFS\b|device or resource busy|readonly database/i;
const MAYBE_NO_NETWORK =
  /\b(?:EAI_AGAIN|ENETUNREACH|ENOTCACHED|UnknownHostException)\b|--offline|offline mode|network (?:connectivity is|was) disabled|dial (?:tcp|udp)|no matching distribution|fetch failed|unable to resolve host|name or service not known/i;
const REFUSED = /ECONNREFUSED|connection refused|(?:could not|couldn't|failed to|cannot|can't) connect/i;
/** With `-s`, curl says nothing of a name that it could not resolve or a connection that it could not make. */
const CURL_CODES = [6, 7];

export interface Outcome {
  line: string;
  output: string;
  code: number | null;
  project: string;
  hasNetwork: boolean;
  /** The files and folders that it could not see. */
  hidden: string[];
}

function causeOf({ line, output, code, project, hasNetwork, hidden }: Outcome): string | undefined {
  const failed = code !== 0;
  // It says nothing when it cannot lock the index.
  const isSilentStash = output.trim() === "" && /\bgit stash\b/.test(line);
  if (READ_ONLY.test(output) || (failed && (isSilentStash || MAYBE_READ_ONLY.test(output))))
    return "it can write only to the project and /tmp, and not to guarded places such as .git or .envrc";
  // The paths that were added to keep credential files out of git's output are not the agent's.
  const text = `${line.replace(/':\(top,exclude[^']*'/g, "")} ${failed ? output : ""}`;
  const words = new Set(text.split(/[\s/'"`=:;<>|&(),]+/));
  const named = hidden.find(
    (path) =>
      text.includes(path) || (words.has(basename(path)) && (isWithin(project, path) || /~\/|\$\{?HOME/.test(line))),
  );
  if (named) return `${named} may hold credentials, and is empty there`;
  if (hasNetwork) return undefined;
  if (NO_NETWORK.test(output) || (failed && MAYBE_NO_NETWORK.test(output))) return "it has no network";
  if (failed && (REFUSED.test(output) || (/\bcurl\b/.test(line) && CURL_CODES.includes(code ?? 0))))
    return "it has no network, and its localhost has only the servers that this session started";
  return undefined;
}

export function sandboxNote(outcome: Outcome): string | undefined {
  if (outcome.code !== 0 && /\b(?:p?kill|killall)\b/.test(outcome.line))
    return "in the sandbox a command sees only its own processes; stop what an earlier one started with shell_kill";
  const cause = causeOf(outcome);
  return cause && `it ran in the sandbox, where ${cause}. If it needs more, ask with unconfined: true`;
}
