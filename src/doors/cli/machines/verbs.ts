import type { ListedMachine, MachineCheck } from "#src/domain/machines/types.ts";
import { plural } from "#src/lib/wording.ts";
import { style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { type Verb, verb } from "../verb.ts";

function showCheck({ name, ok, findings }: MachineCheck): string {
  const verdict = ok ? style("green", "is ready") : style("red", "cannot be used");
  return [`${name} ${verdict}`, ...findings.map((finding) => `  ${finding}`)].join("\n");
}

function showMachines(machines: ListedMachine[]): string {
  if (machines.length === 0) return "No machines yet. Add one with: wakeful machine add NAME DESTINATION";
  const rows = machines.map(({ name, destination, scheduler, sync, status, fault, commands }) => [
    name,
    destination ?? "(here)",
    [scheduler, sync && "sync"].filter(Boolean).join(", "),
    String(commands),
    fault ? `${style("red", status)}: ${fault}` : status,
  ]);
  return table(["NAME", "SSH", "WITH", "COMMANDS", "STATUS"], rows);
}

export const machineVerbs: Verb[] = [
  verb({
    path: "machine add",
    operation: "machine_add",
    arguments: "<name> [destination]",
    flags: { "--slurm": "slurm", "--sync": "sync", "--cwd <directory>": "cwd" },
    example: "machine add gpu me@gpu1 --sync",
    show: (check) => `${showCheck(check)}\nRun a command there with: wakeful run --on ${check.name} -- COMMAND`,
  }),
  verb({ path: "machine list", operation: "machine_list", example: "machine list", show: showMachines }),
  verb({
    path: "machine check",
    operation: "machine_check",
    arguments: "<name>",
    example: "machine check gpu",
    show: showCheck,
    async run({ client, input, print }) {
      const check = await client.call("machine_check", input);
      print(check);
      return Number(!check.ok);
    },
  }),
  verb({
    path: "machine remove",
    operation: "machine_remove",
    arguments: "<name>",
    flags: { "--force": "force" },
    example: "machine remove gpu",
    show: ({ name, abandoned }) =>
      `Removed ${name}${abandoned.length > 0 ? `, and gave up on ${abandoned.join(", ")}. What had reached it was not stopped` : ""}.`,
  }),
  verb({
    path: "machine pull",
    operation: "machine_pull",
    arguments: "<name> <paths...>",
    example: "machine pull gpu results/ model.pt",
    show: ({ files, backups }) =>
      [
        files.length > 0 ? `Copied ${plural(files.length, "file")}.` : "Nothing differs.",
        ...backups.map((path) => `What it replaced is kept in ${path}`),
      ].join("\n"),
  }),
];
