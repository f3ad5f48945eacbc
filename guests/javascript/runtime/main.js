// Puts the runtime in place, and gives run.c and main.c their hooks.
import { Buffer } from "./buffer.js";
import { noteBuiltIns } from "./built_in_places.js";
import { structuredClone } from "./clone.js";
import { console } from "./console.js";
import { crypto } from "./crypto.js";
import { Denied, installStackTraces, ToolError } from "./errors.js";
import { fetchGlobals } from "./fetch/index.js";
import { fs } from "./fs.js";
import { inspect } from "./inspect.js";
import { installLocaleMethods, intl } from "./intl/index.js";
import { importBinding, importMeta, moduleSource, resolveModule, scriptScope } from "./modules.js";
import { moveHooks } from "./move.js";
import { native } from "./native.js";
import { path } from "./path.js";
import { performance } from "./performance.js";
import { process } from "./process.js";
import { abandon, finish, isOutOfMemory } from "./run.js";
import { TextDecoder, TextEncoder } from "./text.js";
import { timers } from "./timers.js";
import { getToolInfo, installTools, listTools } from "./tools.js";
import { URL } from "./url.js";
import { URLSearchParams } from "./url_search_params.js";
import { decode } from "./values.js";

// The modules that are shared with guests/node get these from Node there.
Object.assign(native, {
  inspect,
  isOutOfMemory,
  isHiddenFrame: (line) => /\((native|missing|\/runtime\/.*)\)$/.test(line),
  toBase64: (bytes) => bytes.toBase64(),
  fromBase64: Uint8Array.fromBase64,
});

const globals = {
  ...fetchGlobals,
  ...timers,
  ...scriptScope,
  // For engine/engine.h.
  "<import>": importBinding,
  "<import.meta>": importMeta,
  Buffer,
  console,
  crypto,
  Denied,
  fs,
  getToolInfo,
  global: globalThis,
  Intl: intl,
  listTools,
  path,
  performance,
  process,
  structuredClone,
  TextDecoder,
  TextEncoder,
  ToolError,
  URL,
  URLSearchParams,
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
installLocaleMethods();
noteBuiltIns();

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
  ...moveHooks,
  finish,
  abandon,
  resolveModule,
  moduleSource,
};
