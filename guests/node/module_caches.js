// Takes modules out of Node's two caches, which would keep them for good. Code in a lasting sandbox
// edits its files and tries again, and a failed run may stop a module halfway.
import fs from "node:fs";
import Module from "node:module";
import { fileURLToPath } from "node:url";
import { ALL, Sources } from "../javascript/runtime/sources.js";
import { internal } from "./internals.js";

const RUNNER_FOLDER = fileURLToPath(new URL("../", import.meta.url));
// V8's status of a module that has run without throwing, or is waiting at a top-level `await`.
const EVALUATED = 4;

const { readFileSync } = fs;
const commonModules = Module._cache;
// By URL: the loader's jobs for an ES module, by import type. Found on first use, as that takes time.
let esModules;
const sources = new Sources(textOf);
// The URLs in `esModules` that `noteEsModules` has seen.
const notedUrls = new Set();
// For each import under way, oldest first: the URLs that were known when it began.
const importsUnderWay = new Set();

function findEsModules() {
  const loader =
    internal("modules/esm/loader")?.getOrInitializeCascadedLoader?.() ??
    internal("process/esm_loader")?.esmLoader;
  return loader?.loadCache ?? loader?.moduleMap ?? new Map();
}

function forgetEsModule(url) {
  notedUrls.delete(url);
  // The cache's own `delete` leaves the key.
  Map.prototype.delete.call(esModules, url);
}

const isOwn = (file) =>
  !file.includes("/node_modules/") && !file.endsWith(".node") && !file.startsWith(RUNNER_FOLDER);

const isOwnUrl = (url) =>
  url.startsWith("file:") && !url.includes("/node_modules/") && isOwn(fileURLToPath(url));

function textOf(file) {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return undefined;
  }
}

function note(file) {
  if (sources.get(file) === undefined) sources.set(file, textOf(file));
}

const loadCommonModule = Module.prototype.load;
Module.prototype.load = function load(file) {
  if (isOwn(file)) note(file);
  return loadCommonModule.call(this, file);
};

// Node tells nobody when it loads one.
function noteEsModules() {
  for (const url of esModules?.keys() ?? []) {
    if (notedUrls.has(url)) continue;
    notedUrls.add(url);
    if (isOwnUrl(url)) note(fileURLToPath(url));
  }
}

/** Comes before the script's request for `file`, which is undefined for a package. */
export function forgetChanged(file) {
  esModules ??= findEsModules();
  const stale = sources.staleForScript(file);
  if (stale === ALL) {
    for (const own of Object.keys(commonModules).filter(isOwn)) delete commonModules[own];
    for (const url of [...esModules.keys()].filter(isOwnUrl)) forgetEsModule(url);
  } else if (stale !== undefined) {
    delete commonModules[stale];
  }
}

/** Calls `load`, which imports `file`. */
export async function watchImport(file, load) {
  forgetChanged(file);
  const known = new Set(esModules.keys());
  importsUnderWay.add(known);
  try {
    return await load();
  } finally {
    importsUnderWay.delete(known);
    noteEsModules();
  }
}

/** Drops the CommonJS modules in which a run was stopped. */
export function forgetUnfinishedModules() {
  for (const [file, module] of Object.entries(commonModules)) {
    if (module?.loaded === false) delete commonModules[file];
  }
}

/** Nothing resumes the ES modules that failed or were still loading, packages among them. */
export function endModulesRun() {
  noteEsModules();
  sources.endRun();
  const [known] = importsUnderWay;
  importsUnderWay.clear();
  for (const [url, jobs] of esModules ?? []) {
    const hasRun = Object.values(jobs).every((job) => job?.module?.getStatus() === EVALUATED);
    if (!hasRun || known?.has(url) === false) forgetEsModule(url);
  }
}
