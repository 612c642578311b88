// Builds one bundle for each process and thread into dist/.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

process.chdir(join(import.meta.dirname, ".."));
const { version } = JSON.parse(readFileSync("package.json", "utf8"));

const forNode = {
  bundle: true,
  platform: "node",
  target: "node20.20",
  outdir: "dist",
  // These load files that lie beside their own code.
  external: ["better-sqlite3", "@lydell/node-pty", "koffi", "piscina", "wasmoon"],
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  lineLimit: 200,
  logLevel: "warning",
  define: { WAKEFUL_VERSION: JSON.stringify(version) },
};

const asModules = {
  ...forNode,
  format: "esm",
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
};

/** What only a few verbs load stays out of the command line's bundle, which every verb has to parse. */
const keptApart = {
  name: "kept-apart",
  setup(plugin) {
    plugin.onResolve({ filter: /\.\.\/mcp\/server\.ts$/ }, () => ({ path: "./mcp.cjs", external: true }));
    plugin.onResolve({ filter: /^\.\/setup\/index\.ts$/ }, () => ({ path: "./setup.cjs", external: true }));
  },
};

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...asModules,
    splitting: true,
    entryPoints: {
      daemon: "src/daemon/main.ts",
      "turn-loop": "actors/turn-loop/main.ts",
      "shell-host": "shell-host/main.ts",
      "event-sources": "actors/event-sources/main.ts",
      hooks: "actors/hooks/main.ts",
      "lua-plugin": "actors/hooks/lua/thread.ts",
      work: "actors/work/main.ts",
      pool: "actors/pool/main.ts",
    },
  }),
  build({
    ...asModules,
    entryPoints: { client: "src/client/index.ts", "agent-driver": "actors/work/harnesses/driver/main.ts" },
  }),
  // Processes that someone waits for are CommonJS, which Node starts sooner.
  build({
    ...forNode,
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    banner: { js: '"use strict"; const importModule = (url) => import(url);' },
    define: { ...forNode.define, "import.meta.dirname": "__dirname" },
    // `import()` would start the ES module loader, and have it scan the whole bundle for exports.
    supported: { "dynamic-import": false },
    plugins: [keptApart],
    entryPoints: {
      cli: "src/cli/main.ts",
      mcp: "src/mcp/server.ts",
      setup: "src/cli/hosts/setup/index.ts",
      keeper: "shell-host/keeper/main.ts",
    },
  }),
  build({
    bundle: true,
    minify: true,
    format: "esm",
    outdir: "dist/web",
    entryPoints: { app: "src/web/main.tsx" },
    logLevel: "warning",
  }),
]);
chmodSync("dist/cli.cjs", 0o755);

// Tool schemas are worked out here, so that no client or actor has to load zod.
await build({ ...asModules, entryPoints: { describe: "src/operations/describe.ts" } });
const { describeOperations } = await import("../dist/describe.js");
rmSync("dist/describe.js");
writeFileSync("dist/catalogue.json", JSON.stringify(describeOperations()));

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", ".build/tsconfig.types.json"], {
  stdio: "inherit",
});

// Written last. A running daemon takes a change in it as the sign of an upgrade.
const digest = createHash("sha256");
for (const name of readdirSync("dist", { recursive: true }).sort()) {
  if (/\.(c?js|css|json)$/.test(name)) digest.update(readFileSync(join("dist", name)));
}
writeFileSync("dist/build-id", digest.digest("hex"));
