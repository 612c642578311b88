import { renderUnicodeCompact } from "uqr";
import type { Phone } from "#src/domain/notifications/operations.ts";
import { Refusal } from "#src/lib/errors.ts";
import { removeToml, setToml } from "#src/lib/toml-text.ts";
import { configPath } from "#src/runtime/config/load.ts";
import { Drafts } from "../hosts/setup/drafts.ts";
import { printEither } from "../terminal/output.ts";
import type { Invocation } from "../verb.ts";

const TABLE = ["notify", "ntfy"];

function describe({ settings: { url, allow }, topic, reply_topic, buttons_work }: Phone): string {
  const { host, protocol } = new URL(url);
  const isPlain = protocol === "http:";
  return [
    renderUnicodeCompact(`ntfy://${host}/${topic}${isPlain ? "?secure=false" : ""}`, { border: 2 }),
    "",
    "Install the ntfy app. On Android, scan this code. Elsewhere, subscribe to:",
    `  Server  ${url}`,
    `  Topic   ${topic}`,
    "A test message is waiting there.",
    "",
    `${host} will see, unencrypted: the names of projects, sessions and work items, command lines,`,
    "the arguments of calls that wait for approval, questions, and why things stopped. It gets no logs",
    "and no diffs, and known secrets are masked.",
    ...(isPlain ? ["The address is http://, so the network on the way sees the same."] : []),
    "",
    "Keep the topic secret: whoever can read it, that server included, can press the buttons.",
    allow
      ? "Allow is offered, so they could let an agent run a command. To end that: wakeful admin phone --no-allow"
      : "Allow is not offered. To approve calls from the phone: wakeful admin phone --allow",
    ...(buttons_work
      ? []
      : [
          "",
          "Buttons carry no login, and this server refused a post without one. To let them work, run there:",
          `  ntfy access everyone ${reply_topic} write-only`,
        ]),
  ].join("\n");
}

export async function setUpPhone({ client, input, json }: Invocation<"pair_phone", { off?: boolean }>): Promise<void> {
  const { off, ...choices } = input;
  if (off && Object.keys(choices).length > 0) throw new Refusal(422, "off: takes no other option");
  const path = configPath(client.home);
  // The daemon must go by the file as it is now, and a fault in that must show before anything is sent.
  await client.call("reload_config", {});
  const drafts = new Drafts();
  drafts.edit(path, (text) => removeToml(text, TABLE));

  const result = off ? await client.call("unpair_phone", {}) : await client.call("pair_phone", choices);
  for (const [key, value] of Object.entries("settings" in result ? result.settings : {})) {
    drafts.edit(path, (text) => setToml(text, TABLE, key, value));
  }
  drafts.write();
  await client.call("reload_config", {});
  printEither(json, result, "settings" in result ? describe(result) : "Nothing more is sent to the phone.");
}
