#!/usr/bin/env node
// Runs the command line from the bytecode that the build stored, which spares each start its compiling. Under another
// version of Node, V8 turns that down and compiles the source.
import { readFileSync } from "node:fs";
import { bundlePath } from "../lib/installation.ts";
import { scriptOf } from "./compiled.ts";

/** A script made from bytecode cannot `import()` by itself. */
const importModule = (url: string): Promise<unknown> => import(url);

function load(name: string): unknown {
  if (!name.startsWith("./")) return require(name);
  const path = bundlePath(name);
  const module = { exports: {} };
  scriptOf(path, readFileSync(`${path}.bytecode`)).runInThisContext()(module, load, bundlePath(""), importModule);
  return module.exports;
}

load("./verbs.cjs");
