// Answers Pack and Unpack.
import { fs } from "./fs.js";
import { importBinding } from "./modules.js";
import { native } from "./native.js";
import { pack } from "./pack.js";
import { process } from "./process.js";
import { finish } from "./run.js";
import { unpack } from "./unpack.js";

const PASSAGE = "<carried>";
const evaluate = (script) => native.evaluate(script, "<code>");
const globals = globalThis;

function declare(name, kind, value) {
  if (kind === "var") return native.defineGlobal(name, value);
  // Only a script can declare the other kinds.
  globals[PASSAGE] = value;
  try {
    evaluate(`${kind} ${name} = this["${PASSAGE}"]`);
  } finally {
    delete globals[PASSAGE];
  }
}

function forget(name) {
  native.defineGlobal(name, undefined);
  Reflect.deleteProperty(globals, name);
}

const host = { fs, process, importBinding, evaluate, declare, forget };

export const moveHooks = {
  pack: (path) => finish(Promise.resolve({ value: pack(path) })),
  unpack: (path) => finish(unpack(path, host).then((value) => ({ value }))),
};
