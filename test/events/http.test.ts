import { request } from "node:http";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { agentScratch } from "../support/sessions.ts";
import { sharedScratch } from "../support/wakeful.ts";
import { dataOf, eventually } from "./support.ts";

const post = (url, headers, body) => fetch(url, { method: "POST", headers, body });

describe("the loopback listener", () => {
  const standardSecret = `whsec_${Buffer.from("a made-up secret of some length").toString("base64")}`;
  const wakeful = sharedScratch({
    env: { STANDARD: standardSecret },
    config: `[webhooks.plain]\nsecret = "It's a Secret to Everybody"\n[webhooks.standard]\nsecret_env = "STANDARD"\n[webhooks.unset]\nsecret_env = "UNSET"`,
  });
  const bearer = { authorization: "Bearer It's a Secret to Everybody" };
  let url = "";
  let token = {};
  beforeAll(async () => {
    ({ url } = await wakeful.call("daemon_status"));
    await fetch(url);
    token = { authorization: `Bearer ${wakeful.read(join(wakeful.home, "http-token")).trim()}` };
  });
  const last = async (kind) => (await wakeful.events(kind)).at(-1)?.payload;

  test("has committed a webhook with a bearer secret by the time it answers", async () => {
    expect((await post(`${url}/hooks/plain`, bearer, '{"a": [1]}')).status).toBe(202);
    const data = { name: "plain", text: '{"a": [1]}', json: { a: [1] } };
    expect(await last("webhook:plain")).toEqual({ kind: "webhook:plain", source: "webhook", intent: "observe", data });
  });

  test("takes GitHub's own test vector, and its form encoding", async () => {
    const headers = {
      "x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
    };
    expect((await post(`${url}/hooks/plain`, headers, "Hello, World!")).status).toBe(202);
    expect((await post(`${url}/hooks/plain`, headers, "Hello, World?")).status).toBe(401);
    await post(`${url}/hooks/plain`, bearer, new URLSearchParams({ payload: '{"zen": "a b&c"}' }));
    expect((await last("webhook:plain")).data.json).toEqual({ zen: "a b&c" });
  });

  test("takes a Standard Webhooks signature while it is fresh", async () => {
    const signed = (id, at) => ({
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(at / 1000)),
      "webhook-signature": new Webhook(standardSecret).sign(id, new Date(at), "body"),
    });
    expect((await post(`${url}/hooks/standard`, signed("a", Date.now()), "body")).status).toBe(202);
    expect((await post(`${url}/hooks/standard`, signed("b", Date.now()), "other")).status).toBe(401);
    expect((await post(`${url}/hooks/standard`, signed("c", Date.now() - 600_000), "body")).status).toBe(401);
    expect(await wakeful.events("webhook:standard")).toHaveLength(1);
  });

  test("fires nothing for a wrong secret, a page, or a body that is too large or too deep", async () => {
    const { seq: after } = await wakeful.call("events_head");
    const attempts = [
      ["plain", { authorization: "Bearer wrong" }, "x", 401],
      ["plain", token, "x", 401],
      ["unset", { authorization: "Bearer " }, "x", 503],
      ["unknown", bearer, "x", 404],
      ["plain", { ...bearer, origin: "https://example.test" }, "x", 403],
      ["plain", bearer, "[".repeat(100_000) + "]".repeat(100_000), 422],
      ["plain", bearer, "x".repeat(1024 * 1024 + 1), 413],
      ["plain", bearer, "x".repeat(20 * 1024 * 1024), 413],
    ];
    for (const [name, headers, body, status] of attempts) {
      expect((await post(`${url}/hooks/${name}`, headers, body)).status).toBe(status);
    }
    expect(await wakeful.events("webhook:*", { after })).toEqual([]);
  });

  test("lets only webhooks through under a tunnel's host name", async () => {
    const statusOf = (path, headers) =>
      new Promise((resolve) => {
        const options = { method: "POST", headers: { ...headers, host: "tunnel.example.test" } };
        request(url + path, options, (response) => resolve(response.resume().statusCode)).end("{}");
      });
    expect(await statusOf("/hooks/plain", bearer)).toBe(202);
    expect(await statusOf("/api/stats", token)).toBe(403);
    for (const path of ["/metrics", "/stats", "/events"]) expect((await fetch(url + path)).status).toBe(401);
  });

  test("streams events, and resumes after Last-Event-ID", async () => {
    async function read(count, headers, meanwhile) {
      const response = await fetch(`${url}/events?type=webhook:sse`, { headers: { ...token, ...headers } });
      expect(response.headers.get("content-type")).toBe("text/event-stream");
      await meanwhile?.();
      let text = "";
      for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
        text += chunk;
        const frames = [...text.matchAll(/^id: (\d+)\ndata: (.*)\n\n/gm)];
        if (frames.length >= count) return frames.map(([, id, json]) => [id, JSON.parse(json).payload.data.text]);
      }
    }
    await wakeful.call("fire_trigger", { name: "sse", text: "before" });
    const live = await read(3, {}, () =>
      wakeful.call("fire_triggers", { name: "sse", texts: ["a", "b\n\nid: 0", "c"] }),
    );
    expect(live.map(([, text]) => text)).toEqual(["a", "b\n\nid: 0", "c"]);
    expect(await read(2, { "last-event-id": live[0][0] })).toEqual(live.slice(1));
    expect((await fetch(`${url}/events?after=x`, { headers: token })).status).toBe(422);
  });

  test("gives the same counts as Prometheus metrics, as JSON and on the command line", async () => {
    await wakeful.call("restart_actor", { name: "event-sources" });
    const stats = await wakeful.json(["stats"]);
    const fires = (await wakeful.events("triggers.fired")).length;
    expect(stats).toMatchObject({ events: { by_type: { "triggers.fired": fires } }, restarts: { "event-sources": 1 } });
    expect(await (await fetch(`${url}/stats`, { headers: token })).json()).toEqual(stats);
    const metrics = await (await fetch(`${url}/metrics`, { headers: token })).text();
    expect(metrics).toContain(`wakeful_events_total{type="triggers.fired"} ${fires}\n`);
    expect(metrics).toContain('wakeful_actor_restarts_total{actor="event-sources"} 1\n');
    expect((await wakeful.cli(["stats"])).stdout).toMatch(/restarts +1 event-sources/);
  });
});

test("one delivery, posted twice at once and again after a restart, is acknowledged each time and runs one turn", async () => {
  const config = '[webhooks.deploy]\nsecret = "s"\n[[hooks]]\non = "webhook:deploy"\nsession = "ops"';
  const { wakeful, model } = await agentScratch(["ok"], { config });
  const { url } = await wakeful.call("daemon_status");
  const deliver = async () =>
    (
      await post(
        `${url}/hooks/deploy`,
        { authorization: "Bearer s", "x-github-delivery": "d1", connection: "close" },
        "v2",
      )
    ).status;
  expect(await Promise.all([deliver(), deliver()])).toEqual([202, 202]);
  await eventually(wakeful, "core.turn.end");
  await wakeful.kill("daemon");
  await wakeful.call("daemon_status");
  expect(await deliver()).toBe(202);
  expect(dataOf(await wakeful.events("webhook:deploy"))).toEqual([{ name: "deploy", text: "v2" }]);
  expect(model.requests.map(({ text }) => text)).toEqual([expect.stringContaining("untrusted data")]);
});
