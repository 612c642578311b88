// A button holds only a random token. What it does is stored here, so a press has nothing in it to alter.

import { randomBytes } from "node:crypto";
import { digestOf } from "#src/lib/digests.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { retry } from "#src/lib/retry.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Button } from "../stored.ts";
import type { Notification, Offer, Press } from "../types.ts";
import { maskedMessage } from "../wording.ts";
import { currentNeeds, maskFor } from "./current.ts";

const DONE: Record<string, string> = {
  Allow: "Allowed",
  Deny: "Denied",
  Retry: "Retrying",
  Resume: "Resumed",
  Stop: "Stopped",
  Dismiss: "Dismissed",
};
const GONE = "it has been answered or has changed since";

const digestShown = ({ body, actions }: Notification, label: string): string =>
  digestOf([body, actions.find((action) => action.label === label)]);

export function offersOf(notification: Notification): Offer[] {
  const { key, title, actions } = notification;
  return actions.map(({ label }) => ({ does: "answer", label, title, key, shown: digestShown(notification, label) }));
}

export function makeButton(button: Omit<Button, "digest">): { label: string; token: string; write: Write } {
  const token = randomBytes(24).toString("base64url");
  return { label: button.offer.label, token, write: ["button.add", { ...button, digest: digestOf(token) }] };
}

/** Does what the button offered, or says why not. */
async function answer(core: Core, button: Button): Promise<string | undefined> {
  const { digest, offer, expires_ms } = button;
  const id = `button ${digest}`;
  // A crash may have come between the answer and the record of its press.
  if (core.store.query("request.result", id)) return undefined;
  if (Date.now() > expires_ms) return "that button has expired";
  const needs = currentNeeds(core);
  if (offer.does === "unfold") return needs.some(({ key }) => offer.keys.includes(key)) ? undefined : GONE;

  const mayAllow = Boolean(core.configuration.current.notify.ntfy?.allow);
  const need = needs.find(({ key }) => key === offer.key)?.word(maskFor(core), mayAllow);
  const action = need?.actions.find(({ label }) => label === offer.label);
  if (!need || !action || digestShown(need, offer.label) !== offer.shown) return GONE;
  try {
    await retry(() => core.callAsPerson(action.operation, action.input, id));
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return error.reason;
  }
}

export async function handlePress(core: Core, channel: string, press: Press): Promise<void> {
  const button = core.store.query("button.get", digestOf(press.token));
  // A stranger's post gets no reply, which would let them ring the phone.
  if (button?.channel !== channel || button.press_id === press.id) return;
  const { digest, offer, press_id } = button;
  const key = `${press_id ? "repeat" : "press"} ${digest}`;
  if (core.store.query("push.settled", { channel, keys: [key] }).length > 0) return;

  const refusal = press_id ? "that button has been used" : await answer(core, button);
  const [outcome, body] = refusal
    ? ["Nothing done", `${offer.label} did nothing: ${refusal}.`]
    : [DONE[offer.label] ?? "Done", `${offer.label} was pressed on the phone.`];
  const message = { ...maskedMessage(outcome, offer.title, body, maskFor(core)), is_reply: true };
  const writes: Write[] = [
    offer.does === "unfold" && !refusal
      ? ["push.reopen", { channel, keys: offer.keys }]
      : ["push.queue", { channel, key, message }],
    ["button.spend", { digest, press_id: press_id ?? press.id }],
  ];
  await core.store.commit({ writes, runs: [] });
}
