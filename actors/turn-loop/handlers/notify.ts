import type { InboundChannel, Notice } from "#src/domain/inbox/types.ts";
import { maskEvident, redact } from "#src/domain/secrets/masking.ts";
import { clip } from "#src/lib/wording.ts";
import { type Handlers, receipt } from "#src/runtime/actor/handlers.ts";
import { sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { Loop } from "../loop.ts";
import { assertOpen } from "./rights.ts";

const CAPPED: readonly InboundChannel[] = ["event-trigger", "hook-fired", "fs-change"];
const RATE_WINDOW_MS = 60_000;
/** An idle session takes nothing from its inbox, so blocks that do not wake it would pile up. */
const MAX_UNREAD_QUIET_BLOCKS = 100;
const MAX_BLOCK_CHARS = 32_000;

export function notifyHandlers({ runtime, sessions }: Loop): Pick<Handlers<"turn-loop">, "session_notify"> {
  return {
    async session_notify({ session: reference, channel, attributes, text, wakes }, call) {
      const session = await sessions.find(reference);
      const { config, allSecrets } = await session.surroundings();
      const owner = sessionOwner(session.state.id);
      const unread = wakes ? [] : await runtime.query("inbox.list", { owner, limit: MAX_UNREAD_QUIET_BLOCKS });
      let dropped = false;

      await session.change((state) => {
        assertOpen(state);
        const now = Date.now();
        const recent = (state.passed_ms[channel] ?? []).filter((at) => Math.abs(now - at) < RATE_WINDOW_MS);
        const isOverCap =
          recent.length >= config.limits.channel_blocks_per_minute || unread.length >= MAX_UNREAD_QUIET_BLOCKS;
        dropped = CAPPED.includes(channel) && isOverCap;
        if (dropped) return { inputs: [{ type: "block_dropped", channel }], writes: [receipt(call, { dropped })] };

        const missed = state.dropped[channel];
        const body = clip(maskEvident(redact(text, allSecrets())), MAX_BLOCK_CHARS).toWellFormed();
        const notice: Notice = missed
          ? {
              channel,
              wakes,
              attributes: { ...attributes, dropped: missed },
              text: `${body}\n(${missed} earlier dropped by the rate cap)`,
            }
          : { channel, wakes, attributes, text: body };
        return {
          inputs: [{ type: "block_passed", channel, recent }],
          writes: [["inbox.put", { owner, notice }], receipt(call, { dropped })],
        };
      });
      return { dropped };
    },
  };
}
