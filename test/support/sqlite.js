/** The version that the product uses on this Node. */
export const { default: Database } = await import(
  process.versions.node.startsWith("20.") ? "better-sqlite3" : "better-sqlite3-13"
);
