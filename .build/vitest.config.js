import { join } from "node:path";
import { defineConfig } from "vitest/config";

const SUITES = {
  test: ["test/**/*.test.ts"],
  chaos: ["test/chaos/*.chaos.ts", "test/simulation/*.test.ts"],
  soak: ["test/chaos/*.soak.ts"],
};

export default defineConfig(({ mode }) => ({
  define: { WAKEFUL_DIST: JSON.stringify(join(import.meta.dirname, "../dist")) },
  test: {
    include: SUITES[mode],
    setupFiles: ["test/support/setup.ts"],
    // Most tests wait on real processes, so more workers than cores pays off.
    maxWorkers: mode === "test" ? 4 : 2,
    testTimeout: 60_000,
    // The long runs leave tens of thousands of files to remove.
    hookTimeout: mode === "test" ? 60_000 : 300_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
}));
