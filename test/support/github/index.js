// A stand-in for GitHub's API, for the real gh. Queries are checked and run against GitHub's published schema.
import { once } from "node:events";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { buildSchema, graphql } from "graphql";
import { onTestFinished } from "vitest";
import { git, makeRepo } from "../git.js";
import { CACHE, ROOT } from "../scratch.js";
import { writeHome } from "../work.js";
import { HOST, repositoryOver } from "./repository.js";

const ORIGIN = `https://${HOST}/acme/app.git`;
const ACTIONS = "/api/v3/repos/acme/app/actions/";
const TOKEN = "stand-in-token";
const CONDA_GH = join(CACHE, "gh/bin/gh");

/** The one on PATH, and the current one that .ci/run installs beside it. */
export const GH_PROGRAMS = [...process.env.PATH.split(":").map((folder) => join(folder, "gh")), CONDA_GH]
  .filter((path) => existsSync(path))
  .map((path) => realpathSync(path))
  .filter((path, index, all) => all.indexOf(path) === index);

const SCHEMA_FILE = join(ROOT, "node_modules/@octokit/graphql-schema/schema.graphql");
let schema;

const LOG = [
  "\u001b[31mFAIL: the file broken exists\u001b[0m",
  ...Array.from({ length: 80 }, (_, index) => `ok ${index}`),
  "##[error]Process completed with exit code 1.",
  "Cleaning up orphan processes",
];

/** Gives the repo's origin a GitHub address, which git maps to its bare remote. Returns that. */
export function moveToGitHub(wakeful, repo) {
  const remote = git(repo, "remote", "get-url", "origin");
  git(repo, "remote", "set-url", "origin", ORIGIN);
  git(repo, "config", `url.${remote}.insteadOf`, ORIGIN);
  writeHome(wakeful, "repos.yaml", {
    repos: [{ path: repo, forge: "github", setup_command: "", test_command: "true" }],
  });
  return remote;
}

/**
 * Puts `program` on a scratch's PATH as gh, set to send every request to this server's socket.
 *
 * The world: `ci` ("pending", "none" or "fails after merge"), `statuses`, `reviewDecision`, `reviews`, `comments`,
 * `labels`, `upToDateRequired`, `mergeQueue`, `earlierRun`, `closed`, `login`, and `outage` ("dropped", "query" or 502).
 */
export async function startGitHub(wakeful, world = {}, program = GH_PROGRAMS[0]) {
  const remote = moveToGitHub(wakeful, makeRepo(wakeful.project, undefined, { origin: true }));
  schema ??= buildSchema(readFileSync(SCHEMA_FILE, "utf8"), { assumeValid: true, noLocation: true });
  const { root, pulls, runsOf, squash } = repositoryOver(remote, world);
  const changes = [];
  const requests = [];
  let held;

  async function answer({ method, url, headers }, body) {
    const { pathname, searchParams } = new URL(url, ORIGIN);
    if (pathname === "/signed-log")
      return [200, `\uFEFF${LOG.map((line) => `${new Date().toISOString()} ${line}\n`).join("")}`];
    if (world.login === false || !headers.authorization?.endsWith(TOKEN)) return [401, { message: "Bad credentials" }];
    if (world.outage === 502) return [502, "Bad Gateway"];
    if (world.outage === "query") {
      return [200, { errors: [{ message: "Something went wrong while executing your query. Please include `1`." }] }];
    }
    if (method === "POST" && pathname === "/api/graphql") {
      const { query, variables } = JSON.parse(body);
      const change = /^mutation.*?(\w+)\(input/.exec(query)?.[1];
      const result = await graphql({ schema, source: query, rootValue: root, variableValues: variables });
      if (change && !result.errors) changes.push(change);
      if (change === "createPullRequest") await held;
      return [200, result];
    }
    const route = `${method} ${pathname.replace(ACTIONS, "")}`;
    if (route === "GET runs") return [200, { workflow_runs: runsOf(searchParams.get("head_sha")) }];
    if (route === "GET runs/7/jobs") return [200, { jobs: [{ id: 70, conclusion: "failure" }] }];
    if (/^GET jobs\/[67]0\/logs$/.test(route)) return [302, "", { location: `https://logs.${HOST}/signed-log` }];
    if (route !== "POST runs/7/rerun") return [404, { message: "Not Found" }];
    if (world.ci === "pending") return [403, { message: "This workflow is already running" }];
    changes.push("rerun");
    return [201, {}];
  }

  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "{}");
    requests.push(`${request.url} ${body}`);
    if (world.outage === "dropped") return response.destroy();
    const [status, content, headers] = await answer(request, body);
    const isText = typeof content === "string";
    response.writeHead(status, {
      "content-type": isText ? "text/plain" : "application/json; charset=utf-8",
      ...headers,
    });
    response.end(isText ? content : JSON.stringify(content));
  });
  const socket = join(wakeful.root, "github.sock");
  await once(server.listen(socket), "listening");
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));

  const config = join(wakeful.env.HOME, ".config/gh");
  wakeful.write(join(config, "config.yml"), `version: "1"\nhttp_unix_socket: ${socket}\n`);
  wakeful.write(join(config, "hosts.yml"), `${HOST}:\n  user: ann\n  oauth_token: ${TOKEN}\n`);
  wakeful.program("gh", `GH_TELEMETRY=false DO_NOT_TRACK=1 exec "${program}" "$@"`);

  return {
    remote,
    pulls,
    squash,
    requests,
    /** The names of the mutations that succeeded, and "rerun". */
    changes,
    set: (next) => Object.assign(world, next),
    /** Keeps the answer back after a pull request is made. Returns what lets it go. */
    holdCreate() {
      let release;
      held = new Promise((resolve) => {
        release = resolve;
      });
      return release;
    },
  };
}
