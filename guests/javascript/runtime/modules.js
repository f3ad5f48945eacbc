// `require` and `import`: the built-in modules, and the user's own files.
import { builtins, fileURLToPath, pathToFileURL } from "./builtins.js";
import { missingExport, withCode } from "./errors.js";
import { fs } from "./fs.js";
import { native } from "./native.js";
import { path } from "./path.js";

const SCRIPT = "<code>";
const SUFFIXES = ["", ".js", ".cjs", ".mjs", ".json", "/index.js"];
const MODULE_SYNTAX =
  /^[ \t]*(import\s*[{*"']|import\s+[\w$]+\s*(,|from\b)|export\s*[{*]|export\s+\w)/m;

// By path: {source, version, module or namespace}. A file that has changed is loaded anew, since code in a
// lasting sandbox edits its files and tries again.
const files = new Map();

/** The engine keeps a module under its name for good, so a later version's name ends in "?2". */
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

function read(file) {
  const source = fs
    .readFileSync(file, "utf8")
    .replace(/^\ufeff/, "")
    .replace(/^#!/, "//");
  const known = files.get(file);
  if (known?.source !== source) files.set(file, { source, version: (known?.version ?? 0) + 1 });
  return files.get(file);
}

const isEsModule = (file, { source }) =>
  file.endsWith(".mjs") || (!/\.(cjs|json)$/.test(file) && MODULE_SYNTAX.test(source));

function load(file) {
  if (file in builtins) return builtins[file];
  const entry = read(file);
  if (entry.module !== undefined) return entry.module.exports;
  if (isEsModule(file, entry)) {
    throw withCode(
      new Error(`${file} is an ES module: use import, not require`),
      "ERR_REQUIRE_ESM",
    );
  }
  const scope = scopeFor(file);
  entry.module = scope.module;
  try {
    if (file.endsWith(".json")) {
      scope.module.exports = JSON.parse(entry.source);
    } else {
      const wrapped = `(function (${Object.keys(scope)}) {${entry.source}\n})`;
      native.evaluate(wrapped, file).apply(scope.exports, Object.values(scope));
    }
  } catch (error) {
    entry.module = undefined;
    throw error;
  }
  return scope.module.exports;
}

function createRequire(from) {
  const file = String(from).startsWith("file:") ? fileURLToPath(from) : from;
  const require = (name) => load(locate(name, file));
  require.resolve = (name) => locate(name, file);
  require.main = mainModule;
  return require;
}

/** The variables that CommonJS gives a file. */
function scopeFor(file, module = { exports: {} }) {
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
export async function importBinding(specifier, name) {
  const file = locate(specifier, SCRIPT);
  const isNative = !(file in builtins) && isEsModule(file, read(file));
  const exports = isNative ? await import(file) : load(file);
  if (isNative) files.get(file).namespace = exports;
  if (name === undefined || (name === "default" && !isNative)) return exports;
  if (name in Object(exports)) return exports[name];
  throw missingExport(specifier, name, exports);
}

/** The user's own files of code that are loaded, as [path, exports]. */
export const loadedModules = () =>
  [...files]
    .filter(([file]) => !file.endsWith(".json"))
    .map(([file, { module, namespace }]) => [file, namespace ?? module?.exports]);

export function resolveModule(specifier, from) {
  const file = locate(specifier, fileOf(from));
  const version = file in builtins ? 1 : read(file).version;
  return version === 1 ? file : `${file}?${version}`;
}

/** The source of the ES module that `resolveModule` named, or of one that stands for it. */
export function moduleSource(name) {
  const file = fileOf(name);
  if (files.has(file) && isEsModule(file, files.get(file))) return files.get(file).source;
  const exports = load(file);
  const names = [];
  for (const key in Array.isArray(exports) ? {} : Object(exports)) {
    if (key !== "default") names.push(JSON.stringify(key.toWellFormed()));
  }
  return [
    `const all = await globalThis["<import>"](${JSON.stringify(file)}); export default all;`,
    ...names.map((key, i) => `const part${i} = all[${key}]; export { part${i} as ${key} };`),
  ].join("\n");
}
