// The real llama-server, which `.ci/run` installs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram, pathFolders } from "#src/lib/programs.ts";
import { CACHE } from "../support/scratch.js";
import { scratch, until } from "../support/wakeful.ts";
import { answered, FRAME, failureOf, modelOf, send, user } from "./support.ts";
import { writeTinyModel } from "./tiny-model.js";

const PROGRAM = findProgram("llama-server", [join(CACHE, "llama.cpp/bin"), ...pathFolders()]);
const WINDOW = 2048;

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function llamaServer({ root, env }) {
  const file = join(root, "tiny.gguf");
  writeTinyModel(file);
  const port = await freePort();
  const options = `--host 127.0.0.1 --port ${port} -c ${WINDOW} -np 1 -t 1 --jinja --chat-template chatml`;
  const child = spawn(PROGRAM, ["-m", file, ...options.split(" ")], { env, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  const url = `http://127.0.0.1:${port}`;
  await until(() =>
    fetch(`${url}/health`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  return `model = "llamacpp/tiny"\n[providers.llamacpp]\nbase_url = "${url}/v1"\n[models."llamacpp/tiny"]\nmax_output_tokens = 12`;
}

test.skipIf(!PROGRAM)(
  "llama-server streams, counts its tokens, tells its window and refuses too long a prompt",
  async () => {
    const model = modelOf(await llamaServer(scratch()));
    const frame = { ...FRAME, tools: [] };
    const deltas = [];
    const first = await send(model, [user("hello")], { frame, onText: (delta) => deltas.push(delta) });
    expect(deltas.length).toBeGreaterThan(1);
    expect(first).toMatchObject({
      stop: "length",
      blocks: [{ text: deltas.join("") }],
      usage: { output_tokens: 12, cost_usd: null },
    });
    expect(model.contextWindow).toBe(WINDOW);

    // It has a token for each byte, so these counts cannot be our own estimate.
    const second = await send(model, [user("hello"), ...answered(first)], { frame });
    expect(first.usage.input_tokens).toBeGreaterThan(80);
    expect(second.usage.input_tokens).toBeGreaterThan(first.usage.input_tokens + 12);

    const called = answered({
      blocks: [{ type: "tool_call", id: "call_of_another", name: "bash", input: { command: "ls" } }],
    });
    expect((await send(model, [user("hello"), ...called, user("A command has exited.")])).usage.output_tokens).toBe(12);

    expect(await failureOf(send(model, [user("long ".repeat(WINDOW))], { frame }))).toMatchObject({ kind: "overflow" });
  },
);
