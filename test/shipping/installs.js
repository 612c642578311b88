// Installs the package in each way that the README gives, on each Node and npm, and tests every copy. It takes the last
// commit. Words such as `node22`, `npm12` or `git` choose some of the installs. Needs `micromamba`, for the Nodes.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, Scratch } from "../support/scratch.js";

/** The main uses, tried on the oldest and the newest pair. Every other copy gets the doctor's self-test. */
const TESTS = [
  "shipping",
  "sessions/waking",
  "sessions/crashes",
  "mcp/server",
  "events/plugins",
  "drawer/page",
  "work/journey",
].map((part) => `test/${part}`);
const PAIRS = [
  { node: 20, npm: 11, tests: TESTS },
  { node: 22, npm: 11 },
  { node: 22, npm: 12 },
  { node: 24, npm: 11 },
  { node: 24, npm: 12, tests: TESTS },
];

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "wakeful-ci");
const PREBUILDS = join(CACHE, "prebuilds");
const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
// What `npm run` adds to the environment is not there in a stranger's shell.
const STRANGERS = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("npm_")));

function run([file, ...args], options) {
  try {
    return execFileSync(file, args, { encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28, ...options }).trim();
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

function expectSame(what, seen, wanted) {
  if (seen !== wanted) throw new Error(`${what} gave ${seen}; expected ${wanted}`);
}

/** The environment of someone who has this Node and this npm, and from Node 22 on no compiler. */
function environmentOf({ node, npm }, folder) {
  const [nodeHome, npmHome, shims] = [join(CACHE, `node${node}`), join(CACHE, `npm${npm}`), join(folder, "shims")];
  if (!existsSync(join(nodeHome, "bin/node")))
    run(["micromamba", "create", "-y", "-q", "-p", nodeHome, "-c", "conda-forge", `nodejs=${node}`]);
  const env = {
    ...STRANGERS,
    PATH: [shims, join(npmHome, "node_modules/.bin"), join(nodeHome, "bin"), STRANGERS.PATH].join(":"),
    npm_config_prefix: join(folder, "global"),
    npm_config_update_notifier: "false",
    npm_config_prefer_offline: "true",
    npm_config_nodedir: nodeHome,
    npm_config_build_from_source: "true",
  };
  if (!existsSync(join(npmHome, "node_modules/.bin/npm")))
    run(["npm", "install", "--prefix", npmHome, "--ignore-scripts", `npm@${npm}`], { env });
  mkdirSync(shims, { recursive: true });
  for (const name of node > 20 ? ["make", "cmake", "c++", "g++"] : [])
    writeFileSync(join(shims, name), `#!/bin/sh\ntouch "${folder}/compiled"; exit 1\n`, { mode: 0o755 });
  return env;
}

/** Users of Node 20 download SQLite from GitHub. Here it is compiled once, and that copy stands in for the download. */
function prebuildPath(env) {
  const abi = run(["node", "-p", "process.versions.modules"], { env });
  const name = `better-sqlite3-v${devDependencies["better-sqlite3"]}-node-v${abi}-${process.platform}-${process.arch}`;
  return join(PREBUILDS, `${name}.tar.gz`);
}

function clone(folder) {
  run(["git", "clone", "-q", ROOT, join(folder, "clone")]);
  return join(folder, "clone");
}

const installed = (folder) => join(folder, "global/lib/node_modules/wakeful");

/** Each returns the folder of the copy that it made. */
const WAYS = {
  clone(folder, env) {
    const cwd = clone(folder);
    const started = run(["npm", "start", "--", "--version"], { cwd, env });
    expectSame("npm start", started.split("\n").at(-1), version);
    run(["npm", "test", "--", "test/daemon/store"], { cwd, env });
    run(["npm", "link"], { cwd, env });
    return cwd;
  },
  tarball(folder, env) {
    const cwd = clone(folder);
    run(["npm", "pack"], { cwd, env });
    run(["npm", "install", "-g", `./wakeful-${version}.tgz`], { cwd, env });
    rmSync(cwd, { recursive: true });
    return installed(folder);
  },
  git(folder, env) {
    run(["npm", "install", "-g", "--allow-git=all", `git+${pathToFileURL(ROOT)}`], { cwd: folder, env });
    return installed(folder);
  },
};

async function checkCommand(folder, { PATH }) {
  const wakeful = new Scratch();
  const command = (...args) => run([join(folder, "global/bin/wakeful"), ...args], { env: { ...wakeful.env, PATH } });
  try {
    expectSame("--version", command("--version"), version);
    // It fails unless SQLite, koffi and ripgrep all work.
    command("admin", "doctor");
  } finally {
    await wakeful.dispose();
  }
}

async function tryInstall(pair, way, folder) {
  const env = environmentOf(pair, folder);
  const prebuild = pair.node === 20 && prebuildPath(env);
  const isPrebuilt = prebuild && existsSync(prebuild);
  const download = { npm_config_build_from_source: "false", npm_config_better_sqlite3_local_prebuilds: PREBUILDS };
  const copy = WAYS[way](folder, isPrebuilt ? { ...env, ...download } : env);
  expectSame("the look for a compiler's use", readdirSync(folder).includes("compiled"), false);
  await checkCommand(folder, env);
  if (prebuild && !isPrebuilt) {
    mkdirSync(PREBUILDS, { recursive: true });
    const sqlite = join(copy, way === "clone" ? "" : "dist", "node_modules/better-sqlite3");
    run(["tar", "-czf", prebuild, "-C", sqlite, "build/Release/better_sqlite3.node"]);
  }
  if (way === "tarball" && pair.tests)
    run(["npm", "test", "--", ...pair.tests], {
      cwd: clone(folder),
      env: { ...env, ...download, WAKEFUL_UNDER_TEST: copy },
    });
}

for (const pair of PAIRS) {
  for (const way of Object.keys(WAYS)) {
    const words = [`node${pair.node}`, `npm${pair.npm}`, way];
    if (!process.argv.slice(2).every((word) => words.includes(word))) continue;
    const folder = mkdtempSync(join(tmpdir(), "wakeful-shipping-"));
    const startedAt = Date.now();
    try {
      await tryInstall(pair, way, folder);
      console.log(`ok    ${words.join(" ")}, ${Math.round((Date.now() - startedAt) / 1000)} s`);
    } catch (error) {
      console.log(`FAIL  ${words.join(" ")}: ${error.message}`);
      process.exitCode = 1;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
