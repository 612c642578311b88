// Lists what each door offers, from the product itself, and pairs every entry with its cases.
// A case is `{ door, name, ready }`, where `ready()` prepares the world and resolves to the call that is timed.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { connectMcp } from "../../test/support/mcp.js";
import { PACKAGE, ROOT } from "../../test/support/scratch.js";
import { CALLS, EXEMPT, heldGroup } from "./calls.js";
import { WEBHOOK_SECRET } from "./world.js";

const EXEMPT_VERBS = {
  "daemon run": "it stays in the foreground; the start is timed by itself",
  "daemon stop": EXEMPT.daemon_stop,
  "daemon restart": "it is a stop and a start, which are timed by themselves",
  acp: "its operations are timed one by one",
  "admin mcp": "its tools are timed one by one",
};

/** The words for verbs that need more, or other, than their operation's input. */
const OWN_WORDS = {
  events: ({ seeds }) => [
    ["--session", seeds.idle],
    ["--type", "daemon.started"],
  ],
  "item abandon": async (world) => [[await world.filed(), "--yes"]],
  "item raise-budget": async (world) => [[await world.stopped("gated", { budget_usd: 1e-9 }), "--usd", "5"]],
  "session list": () => [[], ["--all", "--json"], ["--status", "paused"]],
  "session export": ({ seeds }) => [[seeds.idle], [seeds.long]],
  completions: () => [["bash"]],
  complete: () => [
    ["--", "session", "show", ""],
    ["--", "view", "show", ""],
    ["--", "shell", "read", ""],
  ],
  "daemon logs": () => [[]],
  "daemon install": () => [["--dry-run"]],
  "admin init": () => [["--agent", "codex", "--dry-run"]],
  "admin doctor": () => [[]],
  "admin uninstall": () => [["--dry-run"]],
  "shell wait": async (world) => [[await world.job("true")]],
  "queue pause": async (world) => [[await heldGroup(world, world.call)]],
  "queue resume": async (world) => [[await heldGroup(world, world.call)]],
  "admin hook": () => [[]],
  "admin auth": () => [[]],
};

const casesOf = (operation) => Object.entries(CALLS).filter(([name]) => name.split(" ")[0] === operation);

function required(cases, what) {
  assert(cases.length > 0, `${what} is neither timed nor exempt; add it in bench/wide`);
  return cases;
}

async function loadVerbs(scratch) {
  const outfile = join(scratch.root, "verbs.cjs");
  const entryPoints = [join(ROOT, "src/doors/cli/verbs.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", logLevel: "error" });
  return createRequire(import.meta.url)(outfile).VERBS;
}

function wordsFor({ path, arguments: named = "", flags = {} }, input) {
  const positional = named.match(/\w+/g) ?? [];
  const options = Object.entries(input).flatMap(([field, value]) => {
    if (positional.includes(field)) return [];
    const flag = Object.keys(flags).find((each) => (flags[each].field ?? flags[each]) === field);
    assert(flag, `wakeful ${path} has no flag for ${field}`);
    return [/--[\w-]+/.exec(flag)[0], ...(value === true ? [] : [value])];
  });
  return [...positional.flatMap((field) => input[field] ?? []), ...options].map(String);
}

async function cliCases(world) {
  const run = (path, words) => async () => {
    const { code, stderr } = await world.scratch.cli([...path.split(" "), ...words]);
    // The doctor finds no host set up here, and says so by its exit code.
    assert(code === 0 || (path === "admin doctor" && stderr === ""), `exit ${code}: ${stderr}`);
  };
  const shown = (word) =>
    /^[\da-f]{12,}$/.test(word) ? (Object.keys(world.seeds).find((key) => world.seeds[key] === word) ?? "ID") : word;
  const cases = [];
  for (const verb of await loadVerbs(world.scratch)) {
    const { path, operation } = verb;
    if (EXEMPT_VERBS[path] || EXEMPT[operation]) continue;
    const own = (await OWN_WORDS[path]?.(world))?.map((words, index) => ({
      name: [path, ...words.map(shown)].join(" ").trim(),
      ready: async () => run(path, (await OWN_WORDS[path](world))[index]),
    }));
    const derived = casesOf(operation).map(([name, ready]) => ({
      name: name.replace(operation, path),
      ready: async () => run(path, wordsFor(verb, await ready(world, world.call))),
    }));
    cases.push(...required(own ?? derived, `the verb ${path}`));
  }
  return cases;
}

function operationCases(world, operations, send) {
  return operations
    .filter((operation) => !EXEMPT[operation])
    .flatMap((operation) =>
      required(casesOf(operation), `the operation ${operation}`).map(([name, ready]) => ({
        name,
        async ready() {
          const input = await ready(world, send);
          return () => send(operation, input);
        },
      })),
    );
}

async function mcpCases(world) {
  const mcp = await connectMcp(world.scratch);
  const tools = (await mcp.client.listTools()).tools.map(({ name }) => name);
  return operationCases(world, tools, mcp.json);
}

function declaredRoutes() {
  const folder = join(ROOT, "src/doors/http/routes");
  const source = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
  const found = source.join("\n").matchAll(/\.(get|post|put|patch|delete|all)\(\s*"(\/[^"]*)"/g);
  return [...found].map(([, method, path]) => `${method.toUpperCase()} ${path}`);
}

async function httpCases(world) {
  const { url } = await world.call("daemon_status");
  const [cookie] = (await fetch((await world.call("control_link")).url)).headers.get("set-cookie").split(";");
  const token = world.scratch.read(join(world.scratch.home, "http-token")).trim();
  async function request(path, { secret = token, body } = {}) {
    const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json", cookie };
    const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body });
    if (!response.ok) assert.fail(`${response.status}: ${await response.text()}`);
    return response;
  }
  const whole = (path, options) => async () => (await request(path, options)).arrayBuffer();
  const requests = {
    "GET /": whole("/"),
    "GET /:name{[A-Za-z0-9-]+[.]js}": whole("/app.js"),
    "POST /hooks/:name": whole("/hooks/bench", { secret: WEBHOOK_SECRET, body: "{}" }),
    async "GET /events"() {
      for await (const _firstPage of (await request("/events?after=0")).body) break;
    },
  };
  for (const path of ["/app.css", "/icon.svg", "/stats", "/metrics"]) requests[`GET ${path}`] = whole(path);

  const catalogue = JSON.parse(readFileSync(join(PACKAGE, "dist/catalogue.json"), "utf8"));
  const open = Object.keys(catalogue).filter((name) => catalogue[name].callers !== "actors");
  const send = async (operation, input) => (await request(`/api/${operation}`, { body: JSON.stringify(input) })).json();
  return declaredRoutes().flatMap((name) =>
    name === "POST /api/:operation"
      ? operationCases(world, open, send)
      : required(requests[name] ? [{ name, ready: () => requests[name] }] : [], `the route ${name}`),
  );
}

export async function allCases(world) {
  const doors = { HTTP: await httpCases(world), MCP: await mcpCases(world), CLI: await cliCases(world) };
  return Object.entries(doors).flatMap(([door, cases]) => cases.map((one) => ({ door, ...one })));
}
