import { placeOf } from "#src/domain/review/place.ts";
import type { Thread, ThreadComment } from "#src/domain/review/types.ts";
import { fenced, oneLine } from "#src/lib/wording.ts";
import { isUnanswered, sentComments } from "./threads.ts";

const MAX_GIST_CHARS = 120;

const ANSWERED = `## Review threads that an agent has answered

They need no reply. What the reviewer asked for must still hold when you are done, so take no claim on trust.`;

const INSTRUCTIONS = `## Review threads that await your reply

Answer each with the reply_to_thread tool (or \`wakeful item reply THREAD --body TEXT --claim CLAIM\`), after making any change.
Claim \`fixed\` if you changed the code, \`answered\` if words settle it, and \`should_fix\` if you agree but have not changed it.
A must_fix thread that you leave unanswered sends the work back. Only the reviewer resolves a thread.
Line numbers are those of the commit named, and may have moved since.`;

export const nameOf = (thread: Thread): string => `${thread.id} (${placeOf(thread)})`;

/** Its id, place and newest word from the reviewer, on one line. */
export function gistOf(thread: Thread): string {
  const words = thread.comments.findLast(({ review_id, draft }) => draft || review_id)?.body ?? "";
  return `${thread.id} (${placeOf(thread)}${thread.draft ? ", a draft" : ""}): ${oneLine(words, MAX_GIST_CHARS)}`;
}

function commentText({ author, body, suggestion, claim, review_id }: ThreadComment): string {
  const speaker = review_id ? "Reviewer" : `Agent in ${author}${claim ? ` (${claim})` : ""}`;
  const suggested = suggestion === null ? "" : `\nSuggested in place of those lines:\n${fenced(suggestion)}`;
  return `${speaker}: ${body}${suggested}`;
}

function threadText(thread: Thread): string {
  const label = thread.label ? ` [${thread.label}]` : "";
  const comments = sentComments(thread);
  return [
    `### Thread ${thread.id}${label} on ${placeOf(thread)}, at ${thread.anchor_sha.slice(0, 8)}`,
    ...(thread.quote ? [fenced(thread.quote, "diff")] : []),
    ...comments.map(commentText),
    ...(isUnanswered(thread) && !comments.at(-1)?.review_id
      ? ["The reviewer reopened the thread after that reply."]
      : []),
  ].join("\n\n");
}

export function promptFor(unanswered: Thread[], answered: Thread[]): string {
  const under = (heading: string, threads: Thread[]): string[] =>
    threads.length === 0 ? [] : [heading, ...threads.map(threadText)];
  return [...under(ANSWERED, answered), ...under(INSTRUCTIONS, unanswered)].join("\n\n");
}
