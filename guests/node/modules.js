// `require` and `import`, as from a file in /workspace.
import fs from "node:fs";
import Module, { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { missingExport } from "../javascript/runtime/errors.js";
import { forgetChanged, watchImport } from "./module_caches.js";

const SCRIPT = path.resolve("<code>");
const load = createRequire(SCRIPT);
const mainModule = new Module(SCRIPT);
let importFromScript;
let friendlyFs;

/** Without a callback, `fs.readFile` and its like give a promise: models write `await` before them. */
export function scriptFs() {
  if (friendlyFs !== undefined) return friendlyFs;
  friendlyFs = Object.defineProperties({}, Object.getOwnPropertyDescriptors(fs));
  const promised = { ...fs.promises, exists: async (file) => fs.existsSync(file) };
  for (const [name, promise] of Object.entries(promised)) {
    if (typeof fs[name] !== "function" || !(`${name}Sync` in fs)) continue;
    const either = (...values) =>
      typeof values.at(-1) === "function" ? fs[name](...values) : promise(...values);
    const value = Object.defineProperties(either, Object.getOwnPropertyDescriptors(fs[name]));
    Object.defineProperty(friendlyFs, name, { value, writable: true, enumerable: true });
  }
  return friendlyFs;
}

function withAdvice(error, specifier) {
  if (!/MODULE_NOT_FOUND$/.test(error?.code) || !/^[@\w]/.test(specifier)) return error;
  if (!error.message.includes(`'${specifier}'`)) return error;
  const message =
    `Cannot find module '${specifier}'. This sandbox has Node's own modules and the packages in ` +
    "/workspace/node_modules: put it there, or use plain JavaScript or a tool";
  return Object.assign(new Error(message), { code: error.code });
}

function require(specifier) {
  if (specifier === "fs" || specifier === "node:fs") return scriptFs();
  if (Module.isBuiltin(specifier)) return load(specifier);
  try {
    forgetChanged(fileOf(String(specifier)));
    return load(specifier);
  } catch (error) {
    throw withAdvice(error, specifier);
  }
}
Object.assign(require, { resolve: load.resolve, cache: load.cache, main: mainModule });

/** The path of the file that `specifier` names, unless that is a package or a built-in module. */
function fileOf(specifier) {
  if (specifier.startsWith("file:")) return load.resolve(fileURLToPath(specifier));
  return /^\.{0,2}\//.test(specifier) ? load.resolve(specifier) : undefined;
}

const namespaceOf = (exports) => ({ __proto__: null, ...exports, default: exports });

/** `import(…)` */
export async function importModule(given, options) {
  const specifier = String(given);
  if (specifier === "fs" || specifier === "node:fs") return namespaceOf(scriptFs());
  const file = fileOf(specifier);
  if (file?.endsWith(".json")) return { __proto__: null, default: require(file) };
  if (importFromScript === undefined) {
    const importer = new Module(SCRIPT);
    importer._compile("module.exports = (name, options) => import(name, options)", SCRIPT);
    importFromScript = importer.exports;
  }
  const start = () => importFromScript(file ? pathToFileURL(file).href : specifier, options);
  try {
    return await (Module.isBuiltin(specifier) ? start() : watchImport(file, start));
  } catch (error) {
    throw withAdvice(error, specifier);
  }
}

async function exportsOf(specifier) {
  if (Module.isBuiltin(specifier)) return { exports: require(specifier), isCommon: true };
  const namespace = await importModule(specifier);
  const cached = load.cache[fileOf(specifier)];
  const isCommon = cached !== undefined && cached.exports === namespace.default;
  return { exports: isCommon ? namespace.default : namespace, isCommon };
}

/** What a script's `import` statement binds: one export, or without a name the whole module. */
export async function importBinding(specifier, name) {
  const { exports, isCommon } = await exportsOf(specifier);
  if (name === undefined || (name === "default" && isCommon)) return exports;
  // Node cannot always tell the names that a CommonJS package exports.
  const holder = [exports, exports?.default].find((one) => name in Object(one));
  if (holder !== undefined) return holder[name];
  throw missingExport(specifier, name, exports);
}

/** The variables that CommonJS gives a file. */
export const scriptScope = {
  require,
  module: mainModule,
  exports: mainModule.exports,
  __filename: SCRIPT,
  __dirname: path.dirname(SCRIPT),
};

// The URL is left unescaped, to match the usual `file://${process.argv[1]}`.
export const importMeta = {
  url: `file://${SCRIPT}`,
  filename: SCRIPT,
  dirname: path.dirname(SCRIPT),
  main: true,
};
