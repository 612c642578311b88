import { readStdin } from "../terminal/stdin.ts";
import { type Verb, verb } from "../verb.ts";
import { type ReadFlags, read } from "./read.ts";
import { attach, type RunFlags, run } from "./run.ts";
import { showList, showState } from "./show.ts";
import { printReply, type WaitFlags, wait } from "./wait.ts";

export const shellVerbs: Verb[] = [
  verb<"command_start", RunFlags>({
    path: "run",
    operation: "command_start",
    summary: "Run a command that outlives this terminal, and exit with its code",
    arguments: "<command...>",
    flags: {
      "-d, --detach": { field: "detach", help: "Print its id and return" },
      "--pty": { field: "pty", help: "Give it a terminal; Ctrl-] detaches" },
      "--stdin": { field: "keep_stdin", help: "Keep its input open, for this terminal or shell write" },
      "--timeout <seconds>": "timeout_s",
      "--cwd <directory>": "cwd",
      "--name <name>": { field: "name", help: "Shown in lists, and stands for its id" },
      "--group <group>": { field: "group", help: "Wait for a slot in this queue" },
      "--parallel <count>": { field: "parallel", help: "The slots of a queue that is new or empty; 1 by default" },
      "--after <ids>": {
        field: "after",
        help: "Start once these commands, by id or name, have exited with 0",
        parse: (text, earlier: string[] = []) => [...earlier, ...text.split(",").map((each) => each.trim())],
      },
      "--retries <count>": { field: "retries", help: "After a failure, run it so many more times" },
      "--fail-fast": { field: "fail_fast", help: "If it fails, skip your queued commands in its group" },
      "--on <machine>": { field: "on", help: "Run it on this machine" },
      "--sbatch <option>": { field: "sbatch", help: "For Slurm, such as --sbatch=--array=0-9; may be repeated" },
      "--notify-on <pattern>": { field: "notify_on", help: "Notify me of a line that matches" },
      "--notify-idle <duration>": { field: "notify_idle_s", help: "Notify me of a silence this long" },
    },
    example: "run -- npm test",
    run,
  }),
  verb({
    path: "shell list",
    operation: "shell_list",
    flags: {
      "-a, --all": "all",
      "--group <group>": { field: "group", help: "Only those of this queue" },
      "--failed": { field: "failed", help: "Only those that failed" },
      "--mine": { field: "mine", help: "Only your own, and no agent's" },
    },
    example: "shell list --all",
    show: showList,
  }),
  verb<"shell_read", ReadFlags>({
    path: "shell read",
    operation: "shell_read",
    arguments: "<id>",
    flags: {
      "-f, --follow": { field: "follow", help: "Keep printing until it ends" },
      "--offset <byte>": "offset",
      "--tail <lines>": "tail",
      "--grep <pattern>": "grep",
      "--max-bytes <bytes>": { field: "max_bytes", help: "The size of a page, with --json" },
      "--raw": { field: "raw", help: "Print the bytes as they were written" },
    },
    example: "shell read 3f2a --grep 'FAIL|Error'",
    run: read,
  }),
  verb<"shell_wait", WaitFlags>({
    path: "shell wait",
    operation: "shell_wait",
    summary: "Wait for commands to end, or for a match or a watch, and exit as they did",
    arguments: "[ids...]",
    flags: {
      "--until <pattern>": { field: "until", help: "Regular expression; earlier output counts" },
      "--group <group>": { field: "group", help: "Wait until this queue is empty" },
      "--from-now": { field: "from_now", help: "Ignore what it has printed so far" },
      "--offset <byte>": "offset",
      "--timeout <duration>": { field: "timeout_s", help: "Give up after this long" },
      "--max-bytes <bytes>": { field: "max_bytes", help: "Room for output, up to 50000" },
      "--unwatch": "unwatch",
    },
    example: "shell wait 3f2a --until 'listening on'",
    run: wait,
  }),
  verb<"shell_write", { enter?: boolean }>({
    path: "shell write",
    operation: "shell_write",
    summary: "Send text, or else this program's input, to a command and print what follows",
    arguments: "<id> [text]",
    flags: { "--enter": { field: "enter", help: "Add a newline" }, "--eof": "eof" },
    example: "shell write 3f2a y --enter",
    async run({ client, input: { id, text, enter, eof }, json }) {
      const isPiped = text === undefined && !enter && !eof;
      const given = isPiped ? await readStdin() : (text ?? "");
      printReply(await client.call("shell_write", { id, text: enter ? `${given}\n` : given, eof }), json);
    },
  }),
  verb({
    path: "shell kill",
    operation: "shell_kill",
    arguments: "<id>",
    flags: { "--signal <name>": "signal" },
    example: "shell kill 3f2a",
    show: showState,
  }),
  verb({
    path: "shell attach",
    operation: "command_output",
    summary: "Connect this terminal to a command; Ctrl-] detaches from a pty",
    arguments: "<id>",
    example: "shell attach 3f2a",
    run: attach,
  }),
];
