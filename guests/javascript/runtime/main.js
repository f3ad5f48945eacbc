// Puts the runtime in place, and gives run.c and main.c their hooks.
import { Buffer } from "./buffer.js";
import { console } from "./console.js";
import { Denied, installStackTraces, ToolError } from "./errors.js";
import { native } from "./native.js";
import { process } from "./process.js";
import { abandon, finish } from "./run.js";
import { TextDecoder, TextEncoder } from "./text.js";
import { timers } from "./timers.js";
import { getToolInfo, installTools, listTools } from "./tools.js";
import { decode } from "./values.js";

const performance = {
  now: native.now,
  get timeOrigin() {
    return Date.now() - native.now();
  },
};

async function fetch() {
  throw new TypeError(
    "fetch failed: this sandbox has no network. Use a tool instead; listTools() names them",
  );
}

const globals = {
  ...timers,
  Buffer,
  console,
  Denied,
  fetch,
  getToolInfo,
  global: globalThis,
  listTools,
  performance,
  process,
  TextDecoder,
  TextEncoder,
  ToolError,
};
for (const [name, value] of Object.entries(globals)) {
  Object.defineProperty(globalThis, name, {
    value,
    writable: true,
    enumerable: false,
    configurable: true,
  });
}
installStackTraces();

native.hooks = {
  setUp(head, descriptions) {
    const { variables = {}, tools = [] } = JSON.parse(head);
    installTools(tools, descriptions || "[]");
    // TZ comes last, so that the error for an unknown zone costs no other variable.
    const { TZ, ...others } = variables;
    Object.assign(process.env, others, TZ === undefined ? {} : { TZ });
  },
  defineInputs(json) {
    for (const [name, value] of Object.entries(decode(json))) native.defineGlobal(name, value);
  },
  finish,
  abandon,
};
