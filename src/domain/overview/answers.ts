// What the page and the terminal share in answering a need.
import { secretWarning } from "#src/domain/review/secret-warning.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { spaced } from "#src/lib/wording.ts";
import type { Input, Output } from "#src/runtime/operations/index.ts";
import type { Action } from "./types.ts";

/** A need that has been in its place for less than this takes no answer: the click or key was meant for another. */
export const SETTLE_MS = 400;

/** Dollars as people type them: `5`, `$5`, `2,50`, `1,000 USD`. */
export function amountOf(typed: string): number {
  const digits = typed
    .replace(/\$|usd|\s/gi, "")
    .replace(/,(?=\d{1,2}$)/, ".")
    .replace(/(?<=[1-9]\d*),(?=\d{3}\b)/g, "");
  if (/^(\d+\.?\d*|\.\d+)$/.test(digits) && Number(digits) > 0) return Number(digits);
  throw new Refusal(422, "Type an amount of dollars above zero, such as 5 or 2.50.");
}

export function base64Of(text: string): string {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
}

/** The input of an action's operation, given what was typed for its field. */
export function actionInput({ input, field }: Action, typed: string): Record<string, unknown> {
  if (!field) return input;
  if (field.type === "line" || field.type === "secret") return { ...input, [field.name]: base64Of(`${typed}\n`) };
  if (typed.trim() === "" && !field.required) return input;
  return { ...input, [field.name]: field.type === "number" ? amountOf(typed) : typed };
}

/** What an approval at a gate is for: its document, or else the item's diff. */
export interface Exhibit {
  path: string;
  content: string;
  truncated: boolean;
  digest?: string;
  isDiff?: boolean;
  warning?: string;
}

type Read = <Name extends "get_gate_artifact" | "compare_changes">(
  operation: Name,
  input: Input<Name>,
) => Promise<Output<Name>>;

/** A gate's document may be optional, and an item may have no branch yet. */
function orNothing(error: unknown): undefined {
  if (!isRefusal(error, 404, 409)) throw error;
}

export async function readExhibit(read: Read, unread: NonNullable<Action["unread"]>): Promise<Exhibit | undefined> {
  const item = { work_item_id: unread.work_item_id };
  const document = unread.has_document && (await read("get_gate_artifact", item).catch(orNothing));
  if (document) return document;
  const change = await read("compare_changes", item).catch(orNothing);
  if (!change) return undefined;
  const { diff, truncated, digest } = change;
  return {
    path: "The change",
    content: diff || (truncated ? "" : "Nothing has changed."),
    truncated,
    digest,
    isDiff: true,
    warning: secretWarning(change),
  };
}

/** The action once what it approves is in view: it is refused if that changes. */
export function asShown(action: Action, shown: Pick<Exhibit, "digest"> | undefined): Action {
  if (!action.unread) return action;
  return { ...action, input: { ...action.input, digest: shown?.digest }, unread: undefined };
}

/** A later clause that names a flag, or a verb that has a button. Advice on setting up has none, and stays. */
const SHELL_ADVICE =
  /(?:; |, or )(?:(?!, or )[^;\n`])*?(?:\bwakeful (?:item|session|view|shell|permissions|repo)\b|retry with --)[^;\n]*/g;

/** The daemon's advice names verbs and flags, of which a card offers the buttons. */
export function withoutShellAdvice(text: string): string {
  return text.replace(SHELL_ADVICE, "");
}

const FIELD_WORDS: Record<string, string> = {
  cwd: "folder",
  repo: "repository",
  budget_usd: "budget",
  token_budget: "cap on tokens",
  "budget.daily_usd": "the daily cap",
  "limits.daily_budget_usd": "it in the configuration",
  "maxima.work_item.budget_usd": "the policy's maximum",
  steer: "advice",
  body: "comment",
  path: "folder",
  base_branch: "base branch",
};

/** A message of the daemon's for someone who sees buttons and boxes, and neither flags nor field names. */
export function inPlainWords(text: string): string {
  return withoutShellAdvice(text)
    .replace(/^([a-z_]+): (?=(must|may|cannot|is)\b|)/, (all, field: string, verb?: string) =>
      verb ? `the ${FIELD_WORDS[field] ?? spaced(field)} ` : field in FIELD_WORDS || field.includes("_") ? "" : all,
    )
    .replace(/(?<=^|\s)(?:[a-z_]+\.)*[a-z]+(?:_[a-z]+)+(?=[\s,;]|$)/g, (name) =>
      /^(must_fix|needs_human|rate_limited|\w+_(gate|item|thread|review|budget))$/.test(name)
        ? (FIELD_WORDS[name] ?? spaced(name))
        : (FIELD_WORDS[name] ?? name),
    );
}
