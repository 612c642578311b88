// Installs the package in each way that the README gives, on each Node and npm, and tests every copy. It takes the last
// commit. Words such as `node22`, `npm12` or `git` choose some of the installs. Needs `micromamba`, for the Nodes.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { CACHE, ROOT, Scratch, until } from "../support/scratch.js";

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
  { node: 22, npm: 10 },
  { node: 22, npm: 11 },
  { node: 22, npm: 12 },
  { node: 24, npm: 11 },
  { node: 24, npm: 12, tests: TESTS },
];

const INSTALL_MS = 20 * 60_000;
const README = readFileSync(join(ROOT, "README.md"), "utf8").split("\n");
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

/** The environment of someone who has this Node and this npm. */
function environmentOf({ node, npm }, folder) {
  const [nodeHome, npmHome, shims] = [join(CACHE, `node${node}`), join(CACHE, `npm${npm}`), join(folder, "shims")];
  if (!existsSync(join(nodeHome, "bin/node")))
    run(["micromamba", "create", "-y", "-q", "-p", nodeHome, "-c", "conda-forge", `nodejs=${node}`]);
  const env = {
    ...STRANGERS,
    PATH: [shims, join(npmHome, "node_modules/.bin"), join(nodeHome, "bin"), STRANGERS.PATH].join(":"),
    npm_config_prefix: join(folder, "global"),
    npm_config_update_notifier: "false",
    npm_config_loglevel: "error",
    npm_config_prefer_offline: "true",
    npm_config_nodedir: nodeHome,
    npm_config_build_from_source: "true",
  };
  if (!existsSync(join(npmHome, "node_modules/.bin/npm")))
    run(["npm", "install", "--prefix", npmHome, "--ignore-scripts", `npm@${npm}`], { env });
  return env;
}

function hideCompilers(folder) {
  mkdirSync(join(folder, "shims"));
  for (const name of ["make", "cmake", "c++", "g++"])
    writeFileSync(join(folder, "shims", name), `#!/bin/sh\ntouch "${folder}/compiled"; exit 1\n`, { mode: 0o755 });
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

/** The README's line that starts so, as a command. */
function fromReadme(start, edit = (line) => line) {
  const line = README.find((each) => each.startsWith(start));
  if (!line) throw new Error(`the README has no line that starts with ${start}`);
  return ["bash", "-c", edit(line.replace(/ +#.*/, ""))];
}

/** Each returns the folder of the copy that it made. */
const WAYS = {
  async clone(folder, env, { tests }, wakeful) {
    const options = { cwd: clone(folder), env };
    const [file, ...args] = fromReadme("npm start  ");
    const daemon = spawn(file, args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    const [said, ended] = [text(daemon.stderr), once(daemon, "exit")];
    const isUp = () => existsSync(join(wakeful.home, "run/daemon.json"));
    await until(() => isUp() || daemon.exitCode !== null, "npm start", INSTALL_MS);
    if (!isUp()) throw new Error(`npm start ended: ${await said}`);
    expectSame("npm start -- run", run(fromReadme("npm start -- run"), options).split("\n").at(-1), "built");
    run(["npm", "start", "--", "daemon", "stop"], options);
    expectSame("npm start", (await ended)[0], 0);
    if (tests) run(fromReadme("npm run tour"), options);
    run(
      fromReadme("npm test", (line) => `${line} -- test/shipping/stored-homes`),
      options,
    );
    run(fromReadme("npm link"), options);
    return options.cwd;
  },
  tarball(folder, env) {
    const cwd = clone(folder);
    run(fromReadme('npm install -g "./'), { cwd, env });
    rmSync(cwd, { recursive: true });
    return installed(folder);
  },
  git(folder, env) {
    run(
      fromReadme("npm install -g --allow-git", (line) => line.replace("URL", pathToFileURL(ROOT))),
      { cwd: folder, env },
    );
    return installed(folder);
  },
};

function checkCommand(folder, env) {
  const command = (...args) => run([join(folder, "global/bin/wakeful"), ...args], { env });
  expectSame("--version", command("--version"), version);
  // It fails unless every native part works.
  command("admin", "doctor");
}

async function tryInstall(pair, way, wakeful) {
  const folder = wakeful.root;
  const env = { ...environmentOf(pair, folder), WAKEFUL_HOME: wakeful.home };
  const prebuild = pair.node === 20 && prebuildPath(env);
  const isPrebuilt = prebuild && existsSync(prebuild);
  if (!prebuild || isPrebuilt) hideCompilers(folder);
  const download = { npm_config_build_from_source: "false", npm_config_better_sqlite3_local_prebuilds: PREBUILDS };
  const copy = await WAYS[way](folder, isPrebuilt ? { ...env, ...download } : env, pair, wakeful);
  expectSame("the look for a compiler's use", readdirSync(folder).includes("compiled"), false);
  checkCommand(folder, { ...wakeful.env, PATH: env.PATH });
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
    const wakeful = new Scratch();
    const startedAt = Date.now();
    try {
      await tryInstall(pair, way, wakeful);
      console.log(`ok    ${words.join(" ")}, ${Math.round((Date.now() - startedAt) / 1000)} s`);
    } catch (error) {
      console.log(`FAIL  ${words.join(" ")}: ${error.message}`);
      process.exitCode = 1;
    } finally {
      await wakeful.dispose();
    }
  }
}
