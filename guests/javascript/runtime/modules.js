// `require` and `import`: the built-in modules, and the user's own files.
import { builtins, fileURLToPath, pathToFileURL } from "./builtins.js";
import { missingExport, withCode } from "./errors.js";
import { fs } from "./fs.js";
import { native } from "./native.js";
import { path } from "./path.js";
import { ALL, Sources } from "./sources.js";

const SCRIPT = "<code>";
const SUFFIXES = ["", ".js", ".cjs", ".mjs", ".json", "/index.js"];
const MODULE_SYNTAX =
  /^[ \t]*(import\s*[{*"']|import\s+[\w$]+\s*(,|from\b)|export\s*[{*]|export\s+\w)/m;

const sources = new Sources(sourceIfThere);
// By path: {module or namespace}, as it was last loaded.
const loaded = new Map();
// `require.cache`: the CommonJS modules, by path.
const cache = { __proto__: null };
// Reloads are numbered. `generation` is the last that took all files.
let reloads = 1;
let generation = 1;
const reloadsOfData = new Map();

/** The engine keeps an ES module under its name for good, so reloaded ones' end in "?2". */
const fileOf = (name) => name.replace(/\?\d+$/, "");

function notFound(name, advice) {
  return withCode(new Error(`Cannot find module '${name}'. ${advice}`), "MODULE_NOT_FOUND");
}

/** Returns a built-in module's name or a file's path. */
function locate(specifier, from) {
  const name = String(specifier).replace(/^node:/, "");
  if (name in builtins) return name;
  if (name.startsWith("file:")) return locate(fileURLToPath(name), from);
  if (!/^\.{0,2}\//.test(name)) {
    throw notFound(
      specifier,
      `This sandbox is not Node and cannot install npm packages. It has ` +
        `${Object.keys(builtins).join(", ")}, and loads your own files by path ('./file.js'). ` +
        "Use those, plain JavaScript, or a tool: listTools() names them",
    );
  }
  const base = path.resolve(path.dirname(from), name);
  const isFile = (file) => fs.existsSync(file) && fs.statSync(file).isFile();
  const found = SUFFIXES.map((suffix) => base + suffix).find(isFile);
  if (found === undefined) throw notFound(specifier, `There is no file ${base}`);
  return found;
}

function sourceOf(file) {
  // Not by regular expressions, which take long over a large file.
  let text = fs.readFileSync(file, "utf8");
  if (text.startsWith("\ufeff")) text = text.slice(1);
  return text.startsWith("#!") ? `//${text.slice(2)}` : text;
}

function sourceIfThere(file) {
  try {
    return sourceOf(file);
  } catch (error) {
    if (error.code === undefined) throw error;
    return undefined;
  }
}

function forget(stale) {
  if (stale === ALL) {
    for (const file of Object.keys(cache)) delete cache[file];
    generation = ++reloads;
  } else if (stale !== undefined) {
    delete cache[stale];
    reloadsOfData.set(stale, ++reloads);
  }
}

export const endModulesRun = () => sources.endRun();

/** Drops the CommonJS modules in which a run was stopped. */
export function forgetUnfinishedModules() {
  for (const [file, module] of Object.entries(cache)) if (!module?.loaded) delete cache[file];
}

/** Like `locate`, and leaves a file's current source in `sources`. */
function prepare(specifier, from) {
  const file = locate(specifier, from);
  if (file in builtins) return file;
  native.needLoop();
  forget(from === SCRIPT ? sources.staleForScript(file) : sources.staleForModule(file));
  if (sources.get(file) === undefined) {
    sources.set(file, sourceOf(file));
    loaded.set(file, {});
  }
  return file;
}

const isEsModule = (file) =>
  file.endsWith(".mjs") || (!/\.(cjs|json)$/.test(file) && MODULE_SYNTAX.test(sources.get(file)));

function load(file) {
  if (file in builtins) return builtins[file];
  if (cache[file] !== undefined) return cache[file].exports;
  const [entry, source] = [loaded.get(file), sources.get(file)];
  if (isEsModule(file)) {
    throw withCode(
      new Error(`${file} is an ES module: use import, not require`),
      "ERR_REQUIRE_ESM",
    );
  }
  const module = { id: file, filename: file, exports: {}, loaded: false };
  cache[file] = module;
  try {
    if (file.endsWith(".json")) {
      module.exports = JSON.parse(source);
    } else {
      const scope = scopeFor(file, module);
      const wrapped = `(function (${Object.keys(scope)}) {${source}\n})`;
      native.evaluate(wrapped, file).apply(scope.exports, Object.values(scope));
    }
  } catch (error) {
    delete cache[file];
    throw error;
  }
  module.loaded = true;
  entry.module = module;
  return module.exports;
}

function createRequire(from) {
  const file = String(from).startsWith("file:") ? fileURLToPath(from) : from;
  const require = (name) => load(prepare(name, file));
  require.resolve = (name) => locate(name, file);
  require.cache = cache;
  require.main = mainModule;
  return require;
}

/** The variables that CommonJS gives a file. */
function scopeFor(file, module) {
  return {
    exports: module.exports,
    require: createRequire(file),
    module,
    __filename: path.resolve(file),
    __dirname: path.resolve(path.dirname(file)),
  };
}

builtins.module = { createRequire };
const mainModule = { exports: {} };
export const scriptScope = scopeFor(SCRIPT, mainModule);

export function importMeta(name) {
  const filename = path.resolve(fileOf(name));
  // The script's is left unescaped, to match the usual `file://${process.argv[1]}`.
  const url = name === SCRIPT ? `file://${filename}` : pathToFileURL(filename).href;
  return { url, filename, dirname: path.dirname(filename), main: name === SCRIPT };
}

/** What a script's `import` statement binds: one export, or without a name the whole module. */
export async function importBinding(specifier, name, from = SCRIPT) {
  const file = prepare(specifier, from);
  const entry = loaded.get(file);
  const isNative = entry !== undefined && isEsModule(file);
  const exports = isNative ? await import(file) : load(file);
  if (isNative) entry.namespace = exports;
  if (name === undefined || (name === "default" && !isNative)) return exports;
  if (name in Object(exports)) return exports[name];
  throw missingExport(specifier, name, exports);
}

/** The user's own files of code that are loaded, as [path, exports]. */
export const loadedModules = () =>
  [...loaded]
    .filter(([file]) => !file.endsWith(".json") && sources.get(file) !== undefined)
    .map(([file, { module, namespace }]) => [file, namespace ?? module?.exports]);

export function resolveModule(specifier, from) {
  const file = prepare(specifier, fileOf(from));
  const reload = Math.max(generation, reloadsOfData.get(file) ?? 1);
  return reload === 1 || file in builtins ? file : `${file}?${reload}`;
}

/** The source of the ES module that `resolveModule` named, or of one that stands for it. */
export function moduleSource(name) {
  const file = fileOf(name);
  if (sources.get(file) !== undefined && isEsModule(file)) return sources.get(file);
  const exports = load(file);
  const names = [];
  for (const key in Array.isArray(exports) ? {} : Object(exports)) {
    if (key !== "default") names.push(JSON.stringify(key.toWellFormed()));
  }
  const quoted = JSON.stringify(file);
  return [
    `const all = await globalThis["<import>"](${quoted}, "default", ${quoted}); export default all;`,
    ...names.map((key, i) => `const part${i} = all[${key}]; export { part${i} as ${key} };`),
  ].join("\n");
}
