// What a run's code finds beside Node's own globals.
import path from "node:path";
import { Denied, ToolError } from "../javascript/runtime/errors.js";
import { getToolInfo, listTools } from "../javascript/runtime/tools.js";
import { RUNNER } from "./compile.js";
import { installTimers } from "./leftovers.js";
import { importBinding, importMeta, importModule, scriptFs, scriptScope } from "./modules.js";
import { installStdio } from "./stdio.js";
import { declarer } from "./variables.js";

const HIDDEN = { writable: true, enumerable: false, configurable: true };

const define = (name, value) => Object.defineProperty(globalThis, name, { value, ...HIDDEN });

function defineLazily(name, get) {
  const set = (value) => define(name, value);
  Object.defineProperty(globalThis, name, { get, set, configurable: true });
}

export const isRefusedFile = (error) =>
  error instanceof Error && (error.code === "EACCES" || error.code === "EROFS");

export function installGlobals() {
  const runner = {
    const: declarer("const"),
    let: declarer("let"),
    var: declarer("var"),
    import: importModule,
    importBinding,
    meta: importMeta,
  };
  const globals = { ...scriptScope, Denied, getToolInfo, listTools, path, ToolError };
  for (const [name, value] of Object.entries(globals)) define(name, value);
  Object.defineProperty(globalThis, RUNNER, { value: runner });
  defineLazily("fs", scriptFs);
  // The module has all that the web's object has, and `createHash` too.
  defineLazily("crypto", () => scriptScope.require("node:crypto"));
  Object.defineProperty(Denied, Symbol.hasInstance, {
    value(error) {
      const inherits = Function.prototype[Symbol.hasInstance].call(this, error);
      return inherits || (this === Denied && isRefusedFile(error));
    },
  });
  // Node counts its own frames too.
  Error.stackTraceLimit = 24;
  process.argv[1] = importMeta.filename;
  process.execArgv = [];
  installStdio();
  installTimers();
}
