import { describe, expect, test } from "vitest";
import { SERVER_NAMES } from "#src/domain/models/servers.ts";
import { withoutSecrets } from "#src/domain/secrets/credentials.ts";
import { resolveTarget } from "../../src/domain/models/target.ts";
import { scriptedModel } from "../support/model/vitest.ts";
import { scratch } from "../support/wakeful.ts";
import { answered, configOf, failureOf, modelOf, NO_HOME, PNG, send, user } from "./support.ts";

const KEY = "made-up-key-1234";
const LS = { name: "bash", input: { command: "ls" } };
const ON_CHAT = SERVER_NAMES.filter((name) => name !== "anthropic" && name !== "openai");
const FOREIGN = answered({ blocks: [{ type: "tool_call", id: "toolu_of_another_model", ...LS }] });

/** A provider with the server's own name, or a gateway to it that nothing gives away. */
async function setUp(server, script, { provider = server, id = "m", ...options } = {}) {
  const scripted = await scriptedModel(script, { server, ...options });
  const toml = `model = "${provider}/${id}"\n[providers.${provider}]\napi = "openai-chat"\nbase_url = "${scripted.url}/v1"\n`;
  return { scripted, toml, model: modelOf(`${toml}api_key_env = "KEY"`, { KEY }) };
}

/** Begins with another model's calls, and has a notice come with each round's results. */
async function work(model) {
  const history = [user("go"), ...FOREIGN];
  const replies = [];
  for (let round = 0; round < 3; round++) {
    replies.push(await send(model, history, { effort: "high" }));
    history.push(...answered(replies.at(-1)), user("A command has exited."));
  }
  return replies.map(({ blocks }) => blocks.filter(({ type }) => type !== "opaque"));
}

const script = ({ index }) => ({
  text: "Looking.",
  reasoning: index === 1 ? undefined : "A thought.",
  calls: [LS, LS],
});
const WORK = Array(3).fill([{ text: "Looking." }, LS, LS]);

describe.each(ON_CHAT)("%s", (server) => {
  test("is sent nothing that it refuses, and gets its reasoning back", async () => {
    const { scripted, model } = await setUp(server, script, { key: KEY });
    expect(await work(model)).toMatchObject(WORK);
    const sent = JSON.stringify(scripted.requests[2].body);
    expect(sent.includes("A thought.")).toBe(!["gemini", "azure"].includes(server));
    expect(sent.split("skip_thought_signature_validator").length - 1).toBe(server === "gemini" ? 1 : 0);
  });

  test("behind a gateway, refuses each thing only once", async () => {
    const { scripted, model } = await setUp(server, script, { provider: "gateway" });
    expect(await work(model)).toMatchObject(WORK);
    expect(scripted.violations.splice(0)).toHaveLength({ gemini: 1, deepseek: 1, mistral: 3 }[server] ?? 0);
  });

  test("has its overflow recognised", async () => {
    const { model } = await setUp(server, ["Hi."], { contextWindow: 100 });
    expect(await failureOf(send(model, [user("long ".repeat(200))]))).toMatchObject({ kind: "overflow" });
  });
});

test.each([
  ["gemini", { output_tokens: 110, cache_read_tokens: 40 }],
  ["deepseek", { output_tokens: 10, cache_read_tokens: 40 }],
  ["mistral", { input_tokens: 50, output_tokens: 10 }],
  ["openrouter", { cost_usd: 0.125 }],
])("the usage of %s is read from where it puts it", async (server, usage) => {
  const reply = { text: "Hi.", usage: { input: 50, cached: 40, output: 10 } };
  const { model } = await setUp(server, [reply], { id: server === "openrouter" ? "anthropic/claude-sonnet-5.6" : "m" });
  expect((await send(model)).usage).toMatchObject(usage);
});

test("Gemini's errors are read out of their list", async () => {
  const { model } = await setUp("gemini", [
    { status: 400, error: "API key not valid. Please pass a valid API key." },
    { status: 429, error: "You exceeded your current quota. Please retry in 12.5s." },
  ]);
  expect((await failureOf(send(model))).message).toMatch(/400: API key not valid.*check KEY/);
  expect(await failureOf(send(model))).toMatchObject({ kind: "transient", retryAfterMs: 12_500 });
});

test("GPT-5.6 gets tools on Chat Completions, with the effort that it asks for", async () => {
  const { scripted, model } = await setUp("openai", script, { id: "gpt-5.6-sol" });
  expect(await work(model)).toMatchObject(WORK);
  expect(scripted.violations.splice(0)).toEqual([expect.stringContaining("'none'")]);
});

test.each([
  ["gemini", "gemini-3.5-flash", "max", "high"],
  ["deepseek", "deepseek-v4-pro", "medium", "high"],
  ["azure", "gpt-6.2-sol", "none", "low"],
  ["azure", "gpt-6-luna", "none", "none"],
])("%s/%s takes the effort %s as %s", async (server, id, effort, sent) => {
  const { scripted, model } = await setUp(server, ["Hi."], { id });
  await send(model, undefined, { effort });
  expect(scripted.requests[0].body.reasoning_effort).toBe(sent);
});

test("a key goes in the header that the config names", async () => {
  const { toml } = await setUp("azure", ["Hi."], { provider: "gateway", key: KEY });
  expect((await send(modelOf(`${toml}api_key_env = "KEY"\napi_key_header = "api-key"`, { KEY }))).stop).toBe("end");
});

test.each(["ollama", "llamacpp", "vllm"])("%s is asked for its window", async (server) => {
  const { model } = await setUp(server, ["Hi."], { contextWindow: 32_768 });
  await send(model);
  expect(model.contextWindow).toBe(32_768);
});

test("Ollama's error in mid-stream is a failure, and no reply", async () => {
  const { model } = await setUp("ollama", [{ text: "Half", fault: "error-in-stream" }]);
  expect(await failureOf(send(model))).toMatchObject({
    kind: "transient",
    message: expect.stringContaining("its log"),
  });
});

test("Ollama needs only a model's name", async () => {
  const server = await scriptedModel(["From Ollama."], { server: "ollama" });
  const env = { OLLAMA_HOST: new URL(server.url).host };
  expect((await scratch().cli(["ask", "--model", "ollama/qwen3-coder", "go"], { env })).stdout).toContain(
    "From Ollama.",
  );
  const addressOf = (OLLAMA_HOST) => resolveTarget("ollama/m", configOf(""), { OLLAMA_HOST }, NO_HOME).base_url;
  expect([undefined, "box", ":9", "https://box/"].map(addressOf)).toEqual([
    "http://127.0.0.1:11434/v1",
    "http://box:11434/v1",
    "http://127.0.0.1:9/v1",
    "https://box/v1",
  ]);
});

test.each(["gemini", "deepseek", "mistral", "openrouter"])(
  "%s needs only its key, which commands do not get",
  (name) => {
    const env = { [`${name.toUpperCase()}_API_KEY`]: KEY };
    const target = resolveTarget(undefined, configOf(""), env, NO_HOME);
    expect(target).toMatchObject({ name: expect.stringMatching(`^${name}/`), api: "openai-chat", api_key: KEY });
    expect(modelOf("", env).contextWindow).toBeGreaterThanOrEqual(1_000_000);
    expect(withoutSecrets(env, configOf(""))).toEqual({});
  },
);

test("past the limit on images, the earlier ones go and the newest is seen", async () => {
  const error = "At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels";
  const imagesIn = ({ messages }) => messages.flatMap(({ results }) => results).filter(({ images }) => images).length;
  const server = await scriptedModel((request) => (imagesIn(request) > 20 ? { status: 400, error } : { calls: [LS] }));
  const model = modelOf(server.config("anthropic"));
  const history = [user("go")];
  for (let round = 0; round < 22; round++) history.push(...answered(await send(model, history), { images: [PNG] }));
  expect(server.requests.slice(-2).map(imagesIn)).toEqual([21, 1]);
  expect(server.requests.at(-1).results[0].images).toBe(1);
});

test.each([
  ["openai-chat", "stream_options", "Unrecognized request argument supplied: stream_options"],
  ["openai-chat", "reasoning_effort", '"m" does not support thinking'],
  ["openai-responses", "summary", { message: "Your organization must be verified.", param: "reasoning.summary" }],
  ["openai-responses", "include", "Encrypted content is not supported with this model."],
  ["openai-responses", "prompt_cache_key", "Unknown parameter: 'prompt_cache_key'."],
  ["anthropic", "eager_input_streaming", "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"],
  ["anthropic", "display", "thinking.adaptive.display: Extra inputs are not permitted"],
  ["anthropic", "thinking", "adaptive thinking is not supported on this model"],
  ["anthropic", "cache_control", "system.0.cache_control: Extra inputs are not permitted"],
])("%s does without %s once that is refused", async (api, field, error) => {
  const has = ({ body }) => JSON.stringify(body).includes(`"${field}":`);
  const server = await scriptedModel((request) => (has(request) ? { status: 400, error } : "Hi."));
  const model = modelOf(server.config(api, { model: "reasoning = true" }));
  for (let turn = 0; turn < 2; turn++) await send(model, undefined, { effort: "high" });
  expect(server.requests.slice(-3).map(has)).toEqual([true, false, false]);
});

test("a refusal that nothing cures ends, and teaches nothing", async () => {
  const error = "stream_options reasoning_effort image signature";
  const server = await scriptedModel(({ text }) => (text === "bad" ? { status: 400, error } : "Hi."));
  const model = modelOf(server.config());
  expect(await failureOf(send(model, [user("bad")], { effort: "low" }))).toMatchObject({ kind: "lasting" });
  await send(model, undefined, { effort: "low" });
  expect(server.count).toBe(4);
  expect(server.requests[3].body).toMatchObject({ reasoning_effort: "low", stream_options: {} });
});
