// Rank 2: toolchains, by lockfile or marker. Within a family, the first row whose marker is there applies.
import {
  both,
  bringsPytest,
  defines,
  type Evidence,
  either,
  executable,
  has,
  mentions,
  testScript,
} from "./evidence.ts";
import { type Folder, stringsIn } from "./folder.ts";

/** The first rule whose evidence is there gives the command. `{}` in it stands for what the evidence found. */
export type Rule = [command: string, when?: Evidence];

export interface Toolchain {
  marker: Evidence;
  setup: Rule[];
  test: Rule[];
  /** Set where the setup installs into an environment that other commands do not find by themselves. */
  environment?: Environment;
}

export interface Environment {
  /** What goes before a command to run it there. It is empty where other commands need none. */
  prefix: string;
  /** How a script that uses it would name it. */
  name: RegExp;
}

export interface Family {
  toolchains: Toolchain[];
  /** Globs for the folders that a project of this family builds as parts of itself. */
  members?(folder: Folder): string[];
}

const allBelow = (): string[] => ["**"];
const tool = (marker: Evidence, setup: string, ...test: Rule[]): Toolchain => ({ marker, setup: [[setup]], test });

const inEnvironment = (prefix: string, toolchain: Toolchain, name = prefix.split(" ")[0]): Toolchain => ({
  ...toolchain,
  environment: { prefix, name: new RegExp(`(?<![\\w-])${name}\\b`) },
});

const memberTests = testScript("{*,*/*}/package.json");
const isWorkspace = either(has("pnpm-workspace.yaml"), defines("package.json", "workspaces"));
const inCi = (pattern: RegExp): Evidence =>
  mentions("{.github/workflows/*,.circleci/*,.gitlab-ci.yml,.travis.yml}", pattern);
/** A workspace's members often import each other's built files. */
const buildsFirst = both(
  both(isWorkspace, defines("package.json", "scripts", "build")),
  inCi(/\b(npm|pnpm|yarn|bun)( run)? build$.{0,1000}\b\1( run)? test\b/ms),
);
const manager = (name: string): Evidence => mentions("package.json", new RegExp(`"packageManager":\\s*"${name}@`));

function node(marker: Evidence, setup: string, test: string, inMembers: string): Toolchain {
  return tool(
    both(has("package.json"), marker),
    setup,
    // These would otherwise watch for changes and never end.
    [`CI=true ${test}`, testScript("package.json", /\b(react-scripts|craco) test\b/)],
    [`${test}${test.startsWith("npm") ? " --" : ""} --watch=false`, testScript("package.json", /^ng test$/)],
    [`${test.split(" ")[0]} run build && ${test}`, both(testScript("package.json"), buildsFirst)],
    [test, testScript("package.json")],
    [inMembers, both(isWorkspace, memberTests)],
  );
}

const NPM_MEMBERS = "npm test --workspaces --if-present";
const yarnBerry = either(mentions("package.json", /"packageManager":\s*"yarn@[2-9]/), has(".yarnrc.yml"));
/** Where npm has a lock file too, that one serves unless the repo says otherwise, since npm comes with Node. */
const npmLock = has("{package-lock,npm-shrinkwrap}.json");
const usesYarn = either(manager("yarn"), inCi(/\byarn\b/));
const yarnClassic: Evidence = (folder) => (npmLock(folder) && !usesYarn(folder) ? undefined : has("yarn.lock")(folder));

const pytest = either(
  has("{pytest.ini,conftest.py,test/conftest.py,tests/conftest.py}"),
  mentions("{pyproject.toml,setup.cfg,Pipfile,*requirements*.txt}", /\bpytest\b/),
);
const uvWorkspace = defines("pyproject.toml", "tool", "uv", "workspace");
const django = both(has("manage.py"), has("**/test*.py"));
const python = (run: string): Rule[] => [
  [`${run} pytest`, pytest],
  [`${run} python manage.py test`, django],
];
// The folder ignores itself, or it would be committed with an item's leftovers.
const PIP = "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -r requirements.txt";

const jvmTests = has("**/src/{test,*Test}/**");
const dartTests = has("test/**/*_test.dart");
const gradle = has("{settings,build}.gradle{,.kts}");

export const FAMILIES: Family[] = [
  {
    members: (folder) => stringsIn(folder.data("Cargo.toml", "workspace", "members")),
    toolchains: [
      tool(
        has("Cargo.toml"),
        "cargo fetch",
        ["cargo test --workspace", defines("Cargo.toml", "workspace")],
        ["cargo test"],
      ),
    ],
  },
  // `./...` stops at a nested module, so those are projects of their own even under a go.work.
  { toolchains: [tool(has("go.mod"), "go mod download", ["go test ./...", has("**/*_test.go")])] },
  {
    members: (folder) => stringsIn(folder.data("pyproject.toml", "tool", "uv", "workspace", "members")),
    toolchains: [
      inEnvironment("uv run", {
        marker: has("uv.lock"),
        setup: [
          ["uv sync --all-packages", uvWorkspace],
          ["uv sync --group {}", bringsPytest("dependency-groups")],
          ["uv sync --extra {}", bringsPytest("project", "optional-dependencies")],
          ["uv sync"],
        ],
        test: [
          ...python("uv run"),
          ["uv run pytest", both(uvWorkspace, mentions("{*,*/*}/pyproject.toml", /\bpytest\b/))],
        ],
      }),
      inEnvironment("poetry run", tool(has("poetry.lock"), "poetry install", ...python("poetry run"))),
      inEnvironment("pdm run", tool(has("pdm.lock"), "pdm install", ...python("pdm run"))),
      inEnvironment("pipenv run", tool(has("Pipfile.lock"), "pipenv sync --dev", ...python("pipenv run"))),
      inEnvironment(
        "pixi run",
        tool(has("pixi.lock"), "pixi install", ["pixi run test", defines("pixi.toml", "tasks", "test")]),
      ),
      inEnvironment(
        "hatch run",
        tool(
          either(has("hatch.toml"), defines("pyproject.toml", "tool", "hatch", "envs")),
          "hatch env create",
          ["hatch run test", defines("pyproject.toml", "tool", "hatch", "envs", "default", "scripts", "test")],
          ["hatch test", pytest],
        ),
      ),
      inEnvironment(
        "tox exec -e py --",
        tool(
          either(mentions("tox.ini", /^\[testenv\b/m), has("tox.toml"), defines("pyproject.toml", "tool", "tox")),
          "tox -e py --notest",
          ["tox -e py"],
        ),
      ),
      inEnvironment(
        ". .venv/bin/activate &&",
        {
          marker: has("requirements.txt"),
          setup: [[`${PIP} -r {}`, has("{requirements[-_]{dev,test,tests},{dev,test}[-_]requirements}.txt")], [PIP]],
          test: [
            [".venv/bin/python -m pytest", pytest],
            [".venv/bin/python manage.py test", django],
          ],
        },
        "\\.venv",
      ),
    ],
  },
  {
    members: (folder) => (mentions("Gemfile", /^ *gemspec\b/m)(folder) ? ["*"] : []),
    toolchains: [
      tool(
        has("Gemfile"),
        "bundle install",
        ["bundle exec rspec", has("spec/**/*_spec.rb")],
        ["bin/rails test", both(executable("bin/rails"), has("test/**/*_test.rb"))],
        ["bundle exec rake test", both(has("Rakefile"), has("test/**/{*_test,test_*,spec_*}.rb"))],
      ),
    ],
  },
  {
    members: allBelow,
    toolchains: [
      tool(both(executable("gradlew"), gradle), "./gradlew testClasses", ["./gradlew test", jvmTests]),
      tool(both(executable("mvnw"), has("pom.xml")), "./mvnw -B test-compile", ["./mvnw -B test", jvmTests]),
      tool(gradle, "gradle testClasses", ["gradle test", jvmTests]),
      tool(has("pom.xml"), "mvn -B test-compile", ["mvn -B test", jvmTests]),
      tool(has("build.sbt"), "sbt update", ["sbt test", jvmTests]),
      tool(has("project.clj"), "lein deps", ["lein test", has("test/**/*.clj{,c}")]),
    ],
  },
  {
    members: allBelow,
    toolchains: [
      {
        marker: has("*.{sln,slnx,csproj,fsproj}"),
        setup: [["dotnet restore {}", has("*.{sln,slnx}")], ["dotnet restore"]],
        test: [
          ["dotnet test {}", both(has("**/*{Test,test,Spec}*.{cs,fs}proj"), has("*.{sln,slnx}"))],
          ["dotnet test", mentions("*.{cs,fs}proj", /Microsoft\.NET\.Test\.Sdk|xunit|NUnit|MSTest/)],
        ],
      },
    ],
  },
  {
    toolchains: [
      tool(
        has("composer.json"),
        "composer install --no-interaction",
        ["composer test", testScript("composer.json")],
        ["vendor/bin/pest", has("tests/Pest.php")],
        ["vendor/bin/phpunit", has("phpunit{.xml,.xml.dist,.dist.xml}")],
      ),
    ],
  },
  {
    members: () => ["apps/*"],
    toolchains: [
      tool(has("mix.exs"), "mix deps.get", ["mix test", has("**/*_test.exs")]),
      tool(
        has("rebar.config"),
        "rebar3 get-deps",
        ["rebar3 ct", has("**/*_SUITE.erl")],
        ["rebar3 eunit", has("**/*_tests.erl")],
      ),
      tool(has("gleam.toml"), "gleam deps download", ["gleam test", has("test/**/*.gleam")]),
    ],
  },
  {
    toolchains: [
      tool(has("Package.swift"), "swift package resolve", ["swift test", mentions("Package.swift", /\.testTarget\b/)]),
    ],
  },
  {
    members: (folder) => stringsIn(folder.data("pubspec.yaml", "workspace")),
    toolchains: [
      tool(mentions("pubspec.yaml", /\bsdk: *flutter\b/), "flutter pub get", ["flutter test", dartTests]),
      tool(has("pubspec.yaml"), "dart pub get", ["dart test", dartTests]),
    ],
  },
  {
    members: allBelow,
    toolchains: [
      tool(has("stack.yaml"), "stack build --test --only-dependencies", ["stack test", has("**/{test,tests}/**/*.hs")]),
      tool(has("{cabal.project,*.cabal}"), "cabal update", [
        "cabal test all",
        mentions("{*,*/*}.cabal", /^test-suite/im),
      ]),
    ],
  },
  {
    members: (folder) =>
      stringsIn([
        folder.data("package.json", "workspaces"),
        folder.data("package.json", "workspaces", "packages"),
        folder.data("pnpm-workspace.yaml", "packages"),
        folder.data("deno.json", "workspace"),
      ]),
    toolchains: [
      node(
        either(has("pnpm-lock.yaml"), manager("pnpm")),
        "pnpm install --frozen-lockfile",
        "pnpm test",
        "pnpm -r test",
      ),
      node(has("{bun.lock,bun.lockb}"), "bun install --frozen-lockfile", "bun run test", "bun run --filter '*' test"),
      node(
        both(yarnBerry, has("yarn.lock")),
        "yarn install --immutable",
        "yarn test",
        "yarn workspaces foreach -A run test",
      ),
      node(yarnClassic, "yarn install --frozen-lockfile", "yarn test", "yarn workspaces run test"),
      node(npmLock, "npm ci", "npm test", NPM_MEMBERS),
      tool(
        has("deno.{json,jsonc,lock}"),
        "deno install",
        ["deno task test", mentions("deno.{json,jsonc}", /"test"\s*:\s*("|\{\s*"(command|description|dependencies)")/)],
        ["deno test", has("**/{*_test,*.test,test}.{ts,tsx,js}")],
      ),
      node(has("package.json"), "npm install --no-package-lock", "npm test", NPM_MEMBERS),
    ],
  },
  {
    members: allBelow,
    toolchains: [
      tool(has("build.zig"), "zig build --fetch", ["zig build test", mentions("build.zig", /\.step\(\s*"test"/)]),
      // Beside CMake, a Makefile that does without it is often an old one that tests less.
      inEnvironment(
        "",
        tool(has("CMakeLists.txt"), "cmake -B build", [
          "cmake --build build && ctest --test-dir build --output-on-failure",
          mentions("CMakeLists.txt", /\benable_testing ?\(|\binclude ?\( ?CTest/i),
        ]),
        "(cmake|ctest|CMAKE|CTEST|(cd|-C) build)",
      ),
      tool(has("configure.ac"), "autoreconf -i && ./configure", [
        "make check",
        mentions("{Makefile.am,*/Makefile.am}", /^(TESTS *\+?=|check-local:)/m),
      ]),
      tool(has("meson.build"), "meson setup build", [
        "meson test -C build",
        mentions("{meson.build,*/meson.build}", /\btest\(/),
      ]),
      tool(has("{MODULE.bazel,WORKSPACE,WORKSPACE.bazel}"), "bazel fetch //...", [
        "bazel test //...",
        has("**/*{_test,Test}.*"),
      ]),
    ],
  },
  {
    members: allBelow,
    toolchains: [tool(has("dune-project"), "dune build", ["dune test", has("{test,tests}/**/dune")])],
  },
];
