import type { MachineSettings } from "#src/domain/machines/config.ts";
import type { MachineCheck } from "#src/domain/machines/types.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { oneLine } from "#src/lib/wording.ts";
import { asciiWord } from "../launch/launcher.ts";
import type { Link } from "./link/link.ts";

const FAULT = "fault: ";

function checkScript({ sync, scheduler, cwd }: MachineSettings): string {
  const directory = asciiWord(cwd?.replace(/^~\/?/, "") || ".");
  return [
    `echo "$USER on $HOSTNAME, bash \${BASH_VERSION%%(*}, $(df -hP . | awk 'END { print $4 }') free"`,
    `said=$(dd if=/dev/zero of=probe.$$ bs=65536 count=1 conv=fsync 2>&1) || echo "${FAULT}its disk is full, or cannot be written to: \${said%%$'\\n'*}"`,
    "rm -f probe.$$",
    `{ find . -maxdepth 0 -printf '' && dd if=/dev/null iflag=skip_bytes,count_bytes; } 2>/dev/null || echo '${FAULT}it needs the GNU find and dd'`,
    sync && `hash rsync 2>/dev/null || echo '${FAULT}it has no rsync, which sync needs'`,
    // The copy and its side trees lie next to each other.
    sync &&
      cwd &&
      `(cd; top=$(realpath -m -- ${directory}); for made in "$top" "$top.wakeful"; do
         there=$made; until [[ -e $there ]]; do there=$(dirname "$there"); done
         [[ -d $there && -w $there ]] || { echo "${FAULT}sync needs $made, and cannot write to $there; choose another cwd"; break; }
       done)`,
    !sync && `(cd && cd ${directory}) 2>/dev/null || echo '${FAULT}it has no directory' ${directory}`,
    scheduler &&
      `if ! hash sbatch squeue scancel 2>/dev/null; then echo '${FAULT}it has no sbatch on its PATH'
       elif said=$(squeue --noheader --user="$UID" 2>&1); then sbatch --version
       else echo "${FAULT}Slurm does not answer: \${said##*$'\\n'}"; fi`,
  ]
    .filter(Boolean)
    .join("\n");
}

export async function checkMachine(link: Link, settings: MachineSettings): Promise<MachineCheck> {
  const { name } = link.address;
  try {
    await link.ready();
    const lines = (await link.ask(checkScript(settings))).output.toString().trim().split("\n");
    const faults = lines.filter((line) => line.startsWith(FAULT)).map((line) => line.slice(FAULT.length));
    return {
      name,
      ok: faults.length === 0,
      findings: (faults.length > 0 ? faults : lines).map((line) => oneLine(line, 300)),
    };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { name, ok: false, findings: [link.fault?.words ?? error.reason] };
  }
}
