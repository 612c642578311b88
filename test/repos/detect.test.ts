import { join } from "node:path";
import { expect, test } from "vitest";
import { detect } from "../../actors/work/repos/detect/index.ts";
import { testCommandsFor } from "../../actors/work/repos/scopes.ts";
import { commit, git, makeRepo, writeFiles } from "../support/git.js";
import { sharedScratch } from "../support/wakeful.ts";

const wakeful = sharedScratch();
let made = 0;
const repoWith = (files, options?) => makeRepo(join(wakeful.root, `repo-${made++}`), files, options);

const npm = (test, more = {}) => JSON.stringify({ scripts: { test }, ...more });
const workflow = (...lines) => `jobs:\n  ci:\n    steps:\n${lines.map((line) => `      - run: ${line}\n`).join("")}`;
const CI = ".github/workflows/ci.yml";
const SCRIPT = "#!/bin/sh\n";

const LAYOUTS = {
  npm: [{ "package.json": npm("vitest"), "package-lock.json": "{}" }, "npm ci", "npm test"],
  "npm's placeholder": [
    { "package.json": npm('echo "Error: no test specified" && exit 1'), "package-lock.json": "" },
    "npm ci",
    null,
  ],
  "a manifest with a BOM and no lockfile": [
    { "package.json": `\uFEFF${npm("node --test")}` },
    "npm install --no-package-lock",
    "npm test",
  ],
  "a manifest that does not parse": [{ "package.json": "{", "yarn.lock": "" }, "yarn install --frozen-lockfile", null],
  "a test script that would watch": [
    { "package.json": npm("react-scripts test"), "yarn.lock": "", ".yarnrc.yml": "" },
    "yarn install --immutable",
    "CI=true yarn test",
  ],
  "a pnpm workspace": [
    {
      "package.json": "{}",
      "pnpm-lock.yaml": "",
      "pnpm-workspace.yaml": "packages: ['packages/*']",
      "packages/a/package.json": npm("jest"),
    },
    "pnpm install --frozen-lockfile",
    "pnpm -r test",
  ],
  "lock files of both npm and Yarn": [
    { "package.json": npm("mocha"), "package-lock.json": "", "yarn.lock": "" },
    "npm ci",
    "npm test",
  ],
  "both, where CI uses Yarn": [
    { "package.json": npm("mocha"), "package-lock.json": "", "yarn.lock": "", [CI]: workflow("yarn") },
    "yarn install --frozen-lockfile",
    "yarn test",
  ],
  "a workspace whose CI builds before it tests": [
    {
      "package.json": JSON.stringify({ workspaces: ["*"], scripts: { build: "tsc -b", test: "mocha" } }),
      "package-lock.json": "",
      [CI]: workflow("npm run build", "npm run test"),
    },
    "npm ci",
    "npm run build && npm test",
  ],
  "a Makefile that does without the CMake beside it": [
    { "CMakeLists.txt": "enable_testing()", Makefile: "test:\n\t./demo\n" },
    "cmake -B build",
    expect.stringContaining("ctest"),
  ],
  "one whose tests CI runs": [
    { "CMakeLists.txt": "enable_testing()", Makefile: "test:\n\t./all\n", [CI]: workflow("make test") },
    "cmake -B build",
    "make test",
  ],
  bun: [{ "package.json": npm("bun test"), "bun.lock": "" }, "bun install --frozen-lockfile", "bun run test"],
  deno: [{ "deno.json": "{}", "src/a_test.ts": "" }, "deno install", "deno test"],
  "uv with pytest in an extra": [
    { "uv.lock": "", "pyproject.toml": '[project.optional-dependencies]\ndocs = ["sphinx"]\ntests = ["pytest>=8"]' },
    "uv sync --extra tests",
    "uv run pytest",
  ],
  "a uv workspace whose member has the tests": [
    {
      "uv.lock": "",
      "pyproject.toml": '[tool.uv.workspace]\nmembers = ["api"]',
      "api/pyproject.toml": "[tool.pytest]",
    },
    "uv sync --all-packages",
    "uv run pytest",
  ],
  "poetry without pytest": [{ "poetry.lock": "", "pyproject.toml": "[tool.poetry]" }, "poetry install", null],
  "pyproject without a lockfile": [{ "pyproject.toml": "[tool.pytest.ini_options]" }, null, null],
  tox: [{ "tox.ini": "[testenv]\ncommands = pytest" }, "tox -e py --notest", "tox -e py"],
  "requirements files": [
    { "requirements.txt": "flask", "requirements-dev.txt": "pytest" },
    expect.stringMatching(/install -r requirements.txt -r requirements-dev.txt$/),
    ".venv/bin/python -m pytest",
  ],
  "a Makefile whose tests do not run in tox's environment": [
    { "tox.ini": "[testenv]", Makefile: "install:\n\tpip install .\ntest:\n\tpython -m pytest tests\n" },
    "tox -e py --notest",
    "tox -e py",
  ],
  "scripts that make and use an environment of their own": [
    {
      "requirements.txt": "pytest",
      "scripts/install": `${SCRIPT}python3 -m venv venv`,
      "scripts/test": `${SCRIPT}venv/bin/pytest`,
    },
    "./scripts/install",
    "./scripts/test",
  ],
  "a script that installs the product": [{ "scripts/install": `${SCRIPT}cp app /usr/local/bin` }, null, null],
  "a Makefile that goes through uv": [{ "uv.lock": "", Makefile: "test:\n\tuv run pytest\n" }, "uv sync", "make test"],
  "a Makefile that needs poetry's environment": [
    { "poetry.lock": "", Makefile: "lock:\n\tpoetry lock\ntest:\n\tpython -m unittest\n" },
    "poetry install",
    "poetry run make test",
  ],
  "a setup task that makes another environment than the tests need": [
    { "tox.ini": "[testenv]", Makefile: "setup:\n\tpip install -e .\n" },
    "tox -e py --notest",
    "tox -e py",
  ],
  "a Cargo workspace": [
    { "Cargo.toml": '[workspace]\nmembers = ["crates/*"]', "crates/a/Cargo.toml": "", "fuzz/Cargo.toml": "" },
    "cargo fetch",
    "cargo test --workspace",
  ],
  go: [{ "go.mod": "", "pkg/a/a_test.go": "" }, "go mod download", "go test ./..."],
  "go without tests": [{ "go.mod": "", "main.go": "" }, "go mod download", null],
  "Gradle modules": [
    { gradlew: SCRIPT, "settings.gradle.kts": "", "app/build.gradle.kts": "", "app/src/test/A.kt": "" },
    "./gradlew testClasses",
    "./gradlew test",
  ],
  rails: [
    {
      Gemfile: "",
      "bin/setup": `${SCRIPT}# --skip-server`,
      "spec/a_spec.rb": "",
      "package.json": npm("jest"),
      "yarn.lock": "",
    },
    "./bin/setup --skip-server",
    "bundle exec rspec",
  ],
  ".NET": [
    { "My App.sln": "", "src/App.Tests/App.Tests.csproj": "xunit" },
    "dotnet restore 'My App.sln'",
    "dotnet test 'My App.sln'",
  ],
  composer: [
    { "composer.json": "{}", "phpunit.xml.dist": "" },
    "composer install --no-interaction",
    "vendor/bin/phpunit",
  ],
  cmake: [
    { "CMakeLists.txt": "enable_testing()", "src/CMakeLists.txt": "enable_testing()" },
    "cmake -B build",
    expect.stringContaining("ctest"),
  ],
  "a Makefile with CRLF, over the toolchain": [
    { Makefile: "check := 1\r\n.PHONY: tests\r\nlint test: build\r\n\tgo test\r\n", "go.mod": "", "a_test.go": "" },
    "go mod download",
    "make test",
  ],
  "a justfile whose test needs an argument": [
    { justfile: "test name:\n  x\n@check *args:\n  y\nsetup:\n  z\n" },
    "just setup",
    "just check",
  ],
  "Taskfile and mise": [
    { "Taskfile.yml": "tasks:\n  test: x", "mise.toml": '[tasks.deps]\nrun = "x"' },
    "mise run deps",
    "task test",
  ],
  "a script that is not executable": [{ "script/test": "echo" }, null, null],
  "a tie that CI breaks": [
    { "Cargo.toml": "", "package.json": npm("jest"), "package-lock.json": "", [CI]: workflow("npm run test") },
    "npm ci",
    "npm test",
  ],
  "CI alone": [
    {
      [CI]: workflow(
        "pip install pytest",
        "pytest $FLAGS",
        "pytest | tee log",
        "sh -c 'pytest -x'",
        "python -m pytest -q",
      ),
    },
    null,
    "python -m pytest -q",
  ],
  "CI lines that only look like tests": [
    { [CI]: workflow("go mod verify", "cargo check", "chroot make check", "echo npm test") },
    null,
    null,
  ],
  "GitLab CI": [{ ".gitlab-ci.yml": "unit:\n  script:\n    - ./run_tests.sh --all" }, null, "./run_tests.sh --all"],
  CircleCI: [
    { ".circleci/config.yml": "jobs:\n  a:\n    steps:\n      - run:\n          command: lein test" },
    null,
    "lein test",
  ],
  "a manifest past the size limit": [{ Makefile: `test:\n#${"x".repeat(4_000_000)}` }, null, null],
};

test.each(Object.entries(LAYOUTS))("proposes for %s", async (_, [files, setup_command, test_command]) => {
  expect(await detect(repoWith(files))).toMatchObject({ setup_command, test_command, test_scopes: [] });
});

test("every candidate is listed with its source, also those that are never chosen", async () => {
  const proposal = await detect(
    repoWith({
      Makefile: "test:\n",
      [CI]: `${workflow("npm ci", "sh -c 'make check'", "cd web && yarn test")}      - {run: go test ./..., working-directory: ./api/}`,
      ".devcontainer/devcontainer.json": '{ // comment\n"postCreateCommand": ["make", "deps"], }',
    }),
  );
  expect(proposal).toMatchObject({ setup_command: null, test_command: "make test" });
  expect(proposal.candidates.map(Object.values)).toEqual([
    ["test", "make test", "Makefile", "."],
    ["setup", "npm ci", CI, "."],
    ["test", "sh -c 'make check'", CI, "."],
    ["test", "yarn test", CI, "web"],
    ["test", "go test ./...", CI, "api"],
    ["setup", "make deps", ".devcontainer/devcontainer.json", "."],
  ]);
});

test("nested projects become scopes, and a change runs those that it touches", async () => {
  const node = (dir) => ({ [`${dir}/package.json`]: npm("jest"), [`${dir}/package-lock.json`]: "" });
  const ignored = ["examples/a", "docs", ".hidden", "a/b/too-deep"].map(node);
  const files = Object.assign(
    { "services/api/go.mod": "", "services/api/a_test.go": "" },
    node("web (new)"),
    ...ignored,
  );
  const proposal = await detect(repoWith(files));
  const [api, web] = ["cd services/api && go test ./...", "cd 'web (new)' && npm test"];

  expect(proposal.setup_command).toBe("(cd services/api && go mod download) && (cd 'web (new)' && npm ci)");
  expect(testCommandsFor(proposal, ["web (new)/.eslintrc"])).toEqual([{ command: web }]);
  expect(testCommandsFor(proposal, ["README.md"])).toEqual([{ command: api }, { command: web }]);
  const withOwn = { ...proposal, test_command: "make test" };
  expect(testCommandsFor(withOwn, ["services/api/a.go"])).toEqual([{ command: api }]);
  expect(testCommandsFor(withOwn, ["services/api/a.go", "main.c"])).toEqual([
    { command: "make test" },
    { command: api },
  ]);
});

test("it reads what origin has, not local commits or files", async () => {
  const repo = repoWith({ Makefile: "check:\n" }, { origin: true });
  commit(repo, { justfile: "test:\n" });
  writeFiles(repo, { Makefile: "test:\n" });
  expect((await detect(repo)).test_command).toBe("make check");
  git(repo, "remote", "remove", "origin");
  expect((await detect(repo)).test_command).toBe("just test");
});
