/** The version that the product uses on this Node. */
export const { default: Database } = await import(
  process.versions.node.startsWith("20.") ? "better-sqlite3" : "better-sqlite3-13"
);

/** Without SQLite's own, and those behind a search index. */
export function tablesOf(database) {
  const all = database.pragma("table_list").filter(({ type }) => type === "table");
  return all.map(({ name }) => name).filter((name) => !name.startsWith("sqlite_"));
}
