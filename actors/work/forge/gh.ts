// Runs GitHub's command-line program, with the person's own login.
import { redact, secretsInVariables } from "#src/domain/secrets/masking.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { Checkout } from "../git/checkout.ts";
import { withoutKeys } from "../git/keys.ts";
import { runProgram } from "../git/program.ts";

const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;
const MAX_COMPLAINT_CHARS = 600;
const EXIT_NEEDS_LOGIN = 4;
const WITH_ESCAPES = "--allow-escape-sequences";

const UNATTENDED = {
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  NO_COLOR: "1",
  CLICOLOR_FORCE: "0",
  GH_FORCE_TTY: undefined,
  GH_REPO: undefined,
};

/** `config` is for the person to put right; `infra` is anything else. */
export class ForgeError extends Error {
  override readonly name = "ForgeError";
  readonly kind: "config" | "infra";

  constructor(kind: "config" | "infra", message: string) {
    super(message);
    this.kind = kind;
  }
}

/** Runs `gh api` in the user's checkout, where no worker can have changed what gh reads. Resolves to the answer. */
export async function gh(checkout: Checkout, host: string | undefined, args: string[], input = ""): Promise<string> {
  const { repo, env } = checkout;
  const { code, stdout, stderr, fault } = await runProgram(
    "gh",
    ["api", ...args, ...(host ? [`--hostname=${host}`] : [])],
    {
      cwd: repo,
      env: { ...(await withoutKeys(env ?? process.env, repo)), ...UNATTENDED },
      input,
      timeoutMs: TIMEOUT_MS,
      maxBytes: MAX_OUTPUT_BYTES,
    },
  );
  if (code === 0) return stdout.toString().replace(/\r?\n$/, "");
  // A new gh prints a log with colours only by this flag, and an old one refuses the flag.
  if (stderr.includes(WITH_ESCAPES) && !args.includes(WITH_ESCAPES)) {
    return gh(checkout, host, [...args, WITH_ESCAPES], input);
  }
  if (fault === "was not found")
    throw new ForgeError("config", "gh is not on PATH; install the GitHub CLI, then retry");
  if (code === EXIT_NEEDS_LOGIN || /\bHTTP 401\b/.test(stderr)) {
    throw new ForgeError("config", `gh is not logged in${host ? ` to ${host}` : ""}; run gh auth login, then retry`);
  }
  const said = fault
    ? `it ${fault}`
    : oneLine(redact(stderr, secretsInVariables(env ?? process.env)), MAX_COMPLAINT_CHARS);
  throw new ForgeError("infra", `gh api ${args[0]} failed: ${said || `exit code ${code}`}`);
}
