// The real ntfy server, which `.ci/run` installs, on a loopback port of its own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { findProgram, pathFolders } from "#src/lib/programs.ts";
import { CACHE } from "../support/scratch.js";
import { until } from "../support/wakeful.ts";

export const NTFY = findProgram("ntfy", [join(CACHE, "ntfy/bin"), ...pathFolders()]);

export async function httpServer(handler?) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(async () => void (await close()));
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/** With a `token`, nobody else may read or write. */
export async function ntfyServer({ token } = {}) {
  const { url, close } = await httpServer();
  await close();
  const folder = mkdtempSync(join(tmpdir(), "wf-ntfy-"));
  const config = join(folder, "server.yml");
  const settings = {
    "listen-http": new URL(url).host,
    "base-url": url,
    "cache-file": join(folder, "cache.db"),
    "visitor-request-limit-exempt-hosts": "127.0.0.1",
    ...(token && {
      "auth-file": join(folder, "auth.db"),
      "auth-default-access": "deny-all",
      "auth-users": [`me:$2a$10$${"a".repeat(53)}:admin`],
      "auth-tokens": [`me:${token}`],
    }),
  };
  writeFileSync(config, JSON.stringify(settings));
  const env = { HOME: folder };
  let child = null;

  const server = {
    url,
    async start() {
      child = spawn(NTFY, ["serve", "--config", config], { env, stdio: "ignore" });
      await until(() => fetch(`${url}/v1/health`).catch(() => false), "ntfy");
    },
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    access: (...words) => execFileSync(NTFY, ["access", "--config", config, ...words], { env, stdio: "pipe" }),
    async messages(topic, since = "all") {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const text = await (await fetch(`${url}/${topic}/json?poll=1&since=${since}`, { headers })).text();
      return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    },
  };
  onTestFinished(async () => {
    await server.stop();
    rmSync(folder, { recursive: true });
  });
  await server.start();
  return server;
}

export const textOf = ({ title, message }) => `${title}\n${message}`;
export const labelsOf = ({ actions = [] }) => actions.map(({ label }) => label);

/** Does what the app does with an `http` action. */
export function press(message, label, alter = (body) => body) {
  const { url, method, body } = message.actions.find((action) => action.label === label);
  return fetch(url, { method, body: alter(body) });
}

/** Runs `admin phone`, and reads what then arrives. `url` may stand in front of the server. */
export async function pair(wakeful, server, flags = [], url = server.url) {
  const phone = await wakeful.json(["admin", "phone", "--url", url, ...flags]);
  const all = async () => (await server.messages(phone.topic)).slice(1);
  const matching = async (pattern) => (await all()).filter((message) => textOf(message).match(pattern));
  const gets = (pattern, nth = 1) => until(async () => (await matching(pattern))[nth - 1], `the message ${pattern}`);
  return { ...phone, all, matching, gets };
}
