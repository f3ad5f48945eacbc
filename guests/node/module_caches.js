// Takes modules out of Node's two caches, which would keep them for good. Code in a lasting sandbox
// edits its files and tries again, and a failed run may stop a module halfway.
import fs from "node:fs";
import Module from "node:module";
import { fileURLToPath } from "node:url";
import { internal } from "./internals.js";

const RUNNER_FOLDER = fileURLToPath(new URL("../", import.meta.url));
// V8's status of a module that has run without throwing, or is waiting at a top-level `await`.
const EVALUATED = 4;

const { readFileSync } = fs;
const commonModules = Module._cache;
// By URL: the loader's jobs for an ES module, by import type. Found on first use, as that takes time.
let esModules;
// By path: the text of each loaded file of the user's.
const texts = new Map();
// For each import under way, oldest first: the URLs that were known when it began.
const importsUnderWay = new Set();

function findEsModules() {
  const loader =
    internal("modules/esm/loader")?.getOrInitializeCascadedLoader?.() ??
    internal("process/esm_loader")?.esmLoader;
  return loader?.loadCache ?? loader?.moduleMap ?? new Map();
}

// The cache's own `delete` leaves the key.
const forgetEsModule = (url) => Map.prototype.delete.call(esModules, url);

const isOwn = (file) =>
  !file.includes("/node_modules/") && !file.endsWith(".node") && !file.startsWith(RUNNER_FOLDER);

const ownCommonModules = () => Object.keys(commonModules).filter(isOwn);

const ownEsModules = () =>
  [...(esModules?.keys() ?? [])].filter(
    (url) =>
      url.startsWith("file:") && !url.includes("/node_modules/") && isOwn(fileURLToPath(url)),
  );

function textOf(file) {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return undefined;
  }
}

/** Comes after a load, and at the end of a run, in which modules may have loaded others. */
export function noteLoaded() {
  for (const file of [...ownCommonModules(), ...ownEsModules().map((url) => fileURLToPath(url))]) {
    if (!texts.has(file)) texts.set(file, textOf(file));
  }
}

/** Any module may hold what it took from another, so when one file has changed, all of them go. */
export function forgetChanged() {
  esModules ??= findEsModules();
  if ([...texts].every(([file, text]) => textOf(file) === text)) return;
  texts.clear();
  for (const file of ownCommonModules()) delete commonModules[file];
  for (const url of ownEsModules()) forgetEsModule(url);
}

/** Calls `load`, which imports a module. */
export async function watchImport(load) {
  forgetChanged();
  const known = new Set(esModules.keys());
  importsUnderWay.add(known);
  try {
    return await load();
  } finally {
    importsUnderWay.delete(known);
    noteLoaded();
  }
}

/** After an abandoned run nothing resumes the modules that were loading, packages among them. */
export function forgetUnfinished() {
  for (const [file, module] of Object.entries(commonModules)) {
    if (module?.loaded === false) delete commonModules[file];
  }
  const [known] = importsUnderWay;
  importsUnderWay.clear();
  for (const [url, jobs] of esModules ?? []) {
    const hasRun = Object.values(jobs).every((job) => job?.module?.getStatus() === EVALUATED);
    if (!hasRun || known?.has(url) === false) forgetEsModule(url);
  }
}
