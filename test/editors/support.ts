// The protocol's own client, in front of the built `wakeful acp`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { onTestFinished } from "vitest";
import { CLI, until } from "../support/wakeful.ts";

export async function openEditor(wakeful, env = {}) {
  const child = spawn(process.execPath, [CLI, "acp"], {
    cwd: "/",
    env: { ...wakeful.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  onTestFinished(() => void child.kill("SIGKILL"));
  const updates = [];
  const questions = [];
  const { agent } = acp
    .client({ name: "test" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest(
      "session/request_permission",
      ({ params, signal }) =>
        new Promise((resolve) => {
          questions.push({
            ...params,
            signal,
            answer: (optionId) => resolve({ outcome: { outcome: "selected", optionId } }),
          });
        }),
    )
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  const hello = await agent.request("initialize", { protocolVersion: 1 });
  const place = { cwd: wakeful.project, mcpServers: [] };
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    ...{ agent, hello, updates, of },
    text: (kind = "agent_message_chunk") =>
      of(kind)
        .map(({ content }) => content.text ?? "")
        .join(""),
    question: (timeoutMs?) => until(() => questions.shift(), "a question", timeoutMs),
    create: (more?) => agent.request("session/new", { ...place, ...more }),
    load: (sessionId, method = "session/load") => agent.request(method, { ...place, sessionId }),
    prompt: (sessionId, ...blocks) =>
      agent.request("session/prompt", {
        sessionId,
        prompt: blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block)),
      }),
    /** Resolves to the exit code. */
    async quit() {
      child.stdin.end();
      return (await exited)[0];
    },
  };
}
