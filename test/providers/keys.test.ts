import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { secretsOf, withoutSecrets } from "#src/domain/secrets/credentials.ts";
import { redact } from "#src/domain/secrets/masking.ts";
import { resolveTarget } from "../../src/domain/models/target.ts";
import { scriptedModel } from "../support/model/vitest.ts";
import { terminal } from "../support/terminal.ts";
import { sharedScratch } from "../support/wakeful.ts";
import { configOf, modelOf, NO_HOME, send } from "./support.ts";

const LOCAL = '[providers.local]\napi = "openai-chat"\nbase_url = "http://127.0.0.1:9/v1/"\n';
const KEYED = `${LOCAL}api_key_env = "LOCAL_KEY"\n`;
const target = (model, toml, env = {}, home = NO_HOME) => resolveTarget(model, configOf(toml), env, home);

describe("choosing a model", () => {
  test("with none named, it is that of the provider whose key is present", () => {
    expect(target(undefined, "", { OPENAI_API_KEY: "k" })).toMatchObject({ api: "openai-responses", api_key: "k" });
    expect(target(undefined, "", { ANTHROPIC_API_KEY: " k\r\n", OPENAI_API_KEY: "o" })).toMatchObject({
      base_url: "https://api.anthropic.com",
      api_key: "k",
    });
  });

  test("a local provider needs no key and gets nobody else's, and an id may hold slashes", () => {
    expect(target("local/org/coder", LOCAL, { OPENAI_API_KEY: "k" })).toEqual({
      name: "local/org/coder",
      api: "openai-chat",
      base_url: "http://127.0.0.1:9/v1",
      api_key: null,
    });
  });

  test.each([
    [undefined, "", {}, /no model key: set ANTHROPIC_API_KEY/],
    ["openai/m", "", { ANTHROPIC_API_KEY: "k" }, /set OPENAI_API_KEY or run `wakeful admin auth openai`/],
    ["local/m", KEYED, {}, /set LOCAL_KEY/],
    ["local/m", KEYED, { LOCAL_KEY: "two words" }, /LOCAL_KEY holds spaces/],
    ["locl/m", LOCAL, {}, /no provider locl; use one of anthropic, openai, .*, local/],
    ["opus", "", {}, /provider\/model/],
    ["openai/m", "", { OPENAI_API_KEY: "k", OPENAI_BASE_URL: "localhost:1" }, /OPENAI_BASE_URL: must be an http/],
    [
      "openai/m",
      '[providers.openai]\nbase_url = "http://127.0.0.1:9"',
      { OPENAI_API_KEY: "k", OPENAI_BASE_URL: "http://127.0.0.1:10" },
      /no key for openai/,
    ],
  ])("%s is refused with what to do", (model, toml, env, line) => {
    expect(() => target(model, toml, env)).toThrow(line);
  });

  test("the built-in provider follows the caller's address, and sends a token as a bearer's", async () => {
    const server = await scriptedModel([
      { text: "Hi.", usage: { input: 2e6, cached: 1e6, written: 1e6, output: 1e6 } },
    ]);
    const reply = await send(modelOf("", { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_AUTH_TOKEN: "made-up" }));
    expect(server.requests[0].headers.authorization).toBe("Bearer made-up");
    expect(reply.usage.cost_usd).toBeCloseTo(0.1 + 2.5 + 10);
  });

  test("a long request is priced at the long rate", async () => {
    const server = await scriptedModel([{ text: "Hi.", usage: { input: 1e6, output: 1e6 } }]);
    const reply = await send(modelOf("", { OPENAI_BASE_URL: `${server.url}/v1`, OPENAI_API_KEY: "made-up" }));
    expect(reply.usage.cost_usd).toBeCloseTo(4 + 15);
  });
});

test("keys are dropped from an environment and hidden in text", () => {
  const env = {
    PATH: "/bin",
    ANTHROPIC_API_KEY: "sk-made-up",
    OPENAI_API_KEY: "none",
    LOCAL_KEY: "sk-made-up-$&-longer",
  };
  expect(withoutSecrets(env, configOf(KEYED))).toEqual({ PATH: "/bin" });
  expect(redact("none sk-made-up sk-made-up-$&-longer", secretsOf(env, configOf(KEYED), NO_HOME))).toBe(
    "none [redacted] [redacted]",
  );
});

describe("admin auth", () => {
  const wakeful = sharedScratch({ config: KEYED });

  test("stores a piped key privately, for one address only, and removes it", async () => {
    const stored = await wakeful.cli(["admin", "auth", "openai"], { input: "\uFEFFsk-made-up-1\r\n" });
    expect(stored).toMatchObject({ code: 0, stdout: expect.stringContaining("https://api.openai.com/v1") });
    expect(statSync(join(wakeful.home, "credentials.json")).mode & 0o777).toBe(0o600);
    expect(target(undefined, "", {}, wakeful.home).api_key).toBe("sk-made-up-1");
    expect(secretsOf({}, configOf(""), wakeful.home)).toContain("sk-made-up-1");
    expect(() => target("openai/m", "", { OPENAI_BASE_URL: "http://127.0.0.1:9" }, wakeful.home)).toThrow(
      /is for https/,
    );

    const listed = await wakeful.cli(["admin", "auth"]);
    expect(listed.stdout).toMatch(/openai +stored/);
    expect(listed.stdout).not.toContain("sk-made-up-1");
    expect(await wakeful.json(["admin", "auth", "openai", "--remove"])).toEqual({ provider: "openai", removed: true });
    expect(() => target("openai/m", "", {}, wakeful.home)).toThrow(/no key/);
  });

  test("does not show a key that is typed", async () => {
    const auth = terminal(wakeful, ["admin", "auth", "local"]);
    await auth.shows("not shown");
    auth.type("sk-typed-X\x7f2\r");
    await auth.shows("Stored");
    expect(auth.raw).not.toContain("sk-typed");
    expect(target("local/m", KEYED, {}, wakeful.home).api_key).toBe("sk-typed-2");
  });

  test("refuses an unknown provider, an empty key and any caller but the person", async () => {
    await expect(wakeful.call("store_key", { provider: "nobody", key: "k" })).rejects.toThrow(/422: provider: one of/);
    await expect(wakeful.call("store_key", { provider: "openai", key: "" })).rejects.toThrow(/422: key/);
    const assistant = wakeful.connect({ door: "mcp", hostId: "host" });
    await expect(assistant.call("store_key", { provider: "openai", key: "k" })).rejects.toThrow(/403/);
  });
});
