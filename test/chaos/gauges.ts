// What a running daemon holds: in the system, and in each table and folder of its home.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Database } from "../support/sqlite.js";

/** Unlike PSS, it does not move when other Node processes come and go. */
const anonymousMiB = (pid) =>
  Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))[1]) / 1024;

export function resourcesOf(pids, home) {
  const total = (measure) => pids.reduce((sum, pid) => sum + measure(pid), 0);
  return {
    memory_mib: total(anonymousMiB),
    descriptors: total((pid) => readdirSync(`/proc/${pid}/fd`).length),
    threads: total((pid) => readdirSync(`/proc/${pid}/task`).length),
    disk_mib: Number.parseInt(spawnSync("du", ["-sk", home]).stdout.toString(), 10) / 1024,
  };
}

/** The entries in each folder, at any depth. */
export function filesOf(home) {
  const folders = readdirSync(home, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  // Unlike a recursive readdir, find goes on past a folder that is removed meanwhile.
  const count = (name) => spawnSync("find", [join(home, name), "-mindepth", "1", "-printf", "."]).stdout.length;
  return Object.fromEntries(folders.map(({ name }) => [`${name}/`, count(name)]));
}

/** Each table's rows, and its size with its indexes. */
export function tablesOf(home) {
  const database = new Database(join(home, "wakeful.db"), { readonly: true });
  const sizes = database
    .prepare(
      `SELECT tbl_name, sum(pgsize) / 1024 FROM dbstat JOIN sqlite_schema USING (name)
       WHERE aggregate = TRUE GROUP BY tbl_name`,
    )
    .raw()
    .all();
  const count = (table) => database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  const tables = sizes.map(([name, kib]) => ({ name, kib, rows: count(name) }));
  database.close();
  return tables;
}
