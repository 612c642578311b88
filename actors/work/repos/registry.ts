// repos.yaml belongs to the user: it is read again whenever it changes, and edits keep its comments.

import { existsSync, realpathSync } from "node:fs";
import { basename, isAbsolute, join, resolve } from "node:path";
import { type Document, isSeq, parseDocument, type YAMLSeq } from "yaml";
import * as z from "zod";
import { elsewhereFields } from "#src/domain/machines/config.ts";
import { allowRule } from "#src/domain/permissions/config.ts";
import type { Repo } from "#src/domain/repos/types.ts";
import { writePrivately } from "#src/lib/files.ts";
import { expandTilde } from "#src/lib/paths.ts";
import { readWritten } from "#src/lib/written-files.ts";
import { mainCheckoutOf } from "../git/repository.ts";
import { readYaml, type YamlFile } from "../yaml-file.ts";

const command = z.string().nullable().default(null);
const scope = z.strictObject({
  paths: z.array(z.string().min(1)).min(1),
  command: z.string().min(1),
  ...elsewhereFields,
});
const entry = z.strictObject({
  path: z.string().refine((path) => isAbsolute(expandTilde(path)), "must be an absolute path"),
  name: z.string().optional(),
  forge: z.literal("github").nullable().default(null),
  default_chain: z.string().default("default"),
  setup_command: command,
  test_command: command,
  test_scopes: z.array(scope).default([]),
  enabled: z.boolean().default(true),
  keep_documents: z.boolean().optional(),
  allow: z.array(allowRule).optional(),
  policy: z.unknown().optional(),
  models: z.record(z.string(), z.string()).optional(),
});
const schema = z.strictObject({ repos: z.array(entry).nullish() });

const parsed = new WeakMap<YamlFile, Repo[]>();

function reposFile(home: string): string {
  return join(home, "repos.yaml");
}

/** The path as git would give it. One that is gone stays as written, so that it can still be disconnected. */
function canonical(path: string): string {
  const absolute = resolve(expandTilde(path));
  return existsSync(absolute) ? realpathSync(absolute) : absolute;
}

export function listRepos(home: string): Repo[] {
  const yaml = readYaml(reposFile(home));
  if (!yaml) return [];
  const repos =
    parsed.get(yaml) ??
    (yaml.parse(schema).repos ?? []).map(({ path, name, ...rest }) => ({
      path: canonical(path),
      name: name ?? basename(path),
      ...rest,
    }));
  parsed.set(yaml, repos);
  return repos;
}

export function findRepo(home: string, pathOrName: string): Repo | undefined {
  const repos = listRepos(home);
  const named = repos.find(({ path, name }) => path === pathOrName || name === pathOrName);
  if (named || !/^[/~]/.test(pathOrName)) return named;
  const wanted = canonical(pathOrName);
  return repos.find(({ path }) => path === wanted);
}

/** The connected repo that a directory lies in, or in one of whose worktrees it lies. */
export async function repoAround(home: string, directory: string): Promise<Repo | undefined> {
  const repos = listRepos(home);
  if (repos.length === 0) return undefined;
  const path = repos.some((repo) => repo.path === directory) ? directory : await mainCheckoutOf(directory);
  return repos.find((repo) => repo.path === path);
}

/** A connected repo by its name, or by any path inside it. */
export async function repoMeant(home: string, given: string, cwd: string): Promise<Repo | undefined> {
  const path = resolve(cwd, expandTilde(given));
  return findRepo(home, given) ?? findRepo(home, path) ?? repoAround(home, path);
}

function edit(home: string, change: (list: YAMLSeq, document: Document) => void): void {
  // Through a symbolic link, as from a dotfiles folder, instead of over it.
  const file = canonical(reposFile(home));
  const document: Document = parseDocument(readWritten(file) ?? "");
  if (!document.has("repos")) document.contents = document.createNode({});
  if (!isSeq(document.get("repos"))) document.set("repos", document.createNode([]));
  const list = document.get("repos") as YAMLSeq;
  if (list.items.length === 0) list.flow = false;
  change(list, document);
  writePrivately(file, document.toString({ lineWidth: 0 }));
}

/** Adds a repo, or changes the given fields of a known one. */
export function saveRepo(home: string, { path, ...fields }: Partial<Repo> & { path: string }): Repo {
  const index = listRepos(home).findIndex((repo) => repo.path === path);
  edit(home, (list, document) => {
    if (index < 0) list.add(document.createNode({ path, ...fields }));
    else for (const [key, value] of Object.entries(fields)) if (value !== undefined) list.setIn([index, key], value);
  });
  return findRepo(home, path) as Repo;
}

export function forgetRepo(home: string, path: string): void {
  const repos = listRepos(home);
  edit(home, (list) => {
    list.items = list.items.filter((_, index) => repos[index]?.path !== path);
  });
}
