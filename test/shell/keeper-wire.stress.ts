import assert from "node:assert";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { openChannel } from "../../shell-host/wire/channel.ts";
import { check, longRuns } from "../support/stress.ts";

const CHARS = 4 * 1024 * 1024;
const MESSAGE = '{"type":"ack"}\n';
const tokens = [MESSAGE, '{"type":"', '"}\n', '{"a":', "\\u0000", ...'[]{}",\\\n 1x😀'];

/** Only whole lines are delivered, however small the pieces in which they come. */
function holds(text, step) {
  const [stream, bytes] = [new PassThrough(), Buffer.from(`${MESSAGE}${text}\n`)];
  let received = 0;
  openChannel(stream, () => received++);
  for (let at = 0; at < bytes.length && !stream.destroyed; at += step)
    stream.emit("data", bytes.toString("utf8", at, at + step));
  assert(received >= 1 && received <= text.split("\n").length + 1);
}

holds(`{"type":"${"x".repeat(CHARS)}"}`, 16);
check(fc.property(longRuns(tokens, CHARS / 4), fc.integer({ min: 16, max: 65_536 }), holds), 30);
