import { execFile } from "node:child_process";
import { Refusal } from "#src/lib/errors.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { oneLine } from "#src/lib/wording.ts";
import { type Link, UNREACHABLE } from "../link/link.ts";
import { environmentForSsh, faultIn, sshCommand } from "../link/ssh.ts";

const MARK = "wakeful-rsync-begins";
const SILENCE_S = 300;
const [PARTIAL, VANISHED] = [23, 24];

/** Whether files were deleted since they were listed, and nothing else failed. macOS has no --ignore-missing-args. */
function haveOnlyVanished(code: unknown, stderr: string): boolean {
  const faults = stderr.match(/^rsync: .*/gm);
  const isGone = (line: string): boolean => / link_stat .*\(2\)$/.test(line);
  return code === VANISHED || (code === PARTIAL && faults !== null && faults.every(isGone));
}

/** The far side of a transfer, in rsync's arguments. It is the folder that `rsync` below was given. */
export const THERE = "there:.";

/** Copies the listed paths, which are Latin-1. Resolves to what rsync printed. */
export async function rsync(link: Link, folder: string, cwd: string, paths: string[], args: string[]): Promise<string> {
  const { address, env } = link;
  const { PATH = "" } = (await link.ready()).env;
  const line = `echo; echo ${MARK}; cd ${shellWord(folder)} && exec env ${shellWord(`PATH=${PATH}`)} `;
  const ssh = sshCommand(address).map(shellWord).join(" ");
  // rsync takes whatever a login script prints for a broken protocol.
  const WAKEFUL_RSH = `shift; ${ssh} ${shellWord(line)}"$*" | { while read -r said && [[ $said != ${MARK} ]]; do :; done; exec cat; }`;
  const shell = `--rsh=bash --norc -c 'eval "$WAKEFUL_RSH"' rsh`;
  const common = ["--times", "--perms", "--from0", "--files-from=-", "--no-implied-dirs", "--blocking-io"];
  return new Promise((resolve, reject) => {
    const options = { cwd, env: { ...environmentForSsh(address, env), WAKEFUL_RSH }, maxBuffer: 2 ** 28 };
    const child = execFile(
      "rsync",
      [shell, `--timeout=${SILENCE_S}`, ...common, ...args],
      options,
      (error, stdout, stderr) => {
        if (!error || haveOnlyVanished(error.code, stderr)) resolve(stdout);
        else reject(refusalFor(link, error.code === "ENOENT", stderr));
      },
    );
    // rsync takes a name that begins with # or ; for a comment.
    child.stdin?.on("error", () => {}).end(Buffer.from(paths.map((path) => `./${path}\0`).join(""), "latin1"));
  });
}

function refusalFor({ address }: Link, isMissing: boolean, stderr: string): Refusal {
  if (isMissing) return new Refusal(422, "rsync is not installed here");
  if (/env: .?rsync.?: No such/.test(stderr)) return new Refusal(422, `rsync is not installed on ${address.name}`);
  const { words, is_lasting } = faultIn(stderr, address);
  const first = /^(?:ssh:|rsync:|could not make way) .*/m.exec(stderr)?.[0] ?? words;
  return new Refusal(
    UNREACHABLE,
    `cannot copy files to or from ${address.name}: ${is_lasting ? words : oneLine(first, 300)}`,
  );
}
