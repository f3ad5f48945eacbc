// The modules that `require` and `import` know by name.
import { assert } from "./assert.js";
import { Buffer } from "./buffer.js";
import { console } from "./console.js";
import { crypto } from "./crypto.js";
import { checkOptions } from "./errors.js";
import { EventEmitter } from "./events.js";
import { pathText } from "./files.js";
import { fs } from "./fs.js";
import { path } from "./path.js";
import { performance } from "./performance.js";
import { process } from "./process.js";
import { readline } from "./readline.js";
import { timers } from "./timers.js";
import { URL } from "./url.js";
import { URLSearchParams } from "./url_search_params.js";
import { util } from "./util.js";

const promisedTimers = {
  async setTimeout(delay, value, options) {
    checkOptions("timers/promises", options, []);
    await new Promise((resolve) => timers.setTimeout(resolve, delay));
    return value;
  },
  setImmediate: (value) => new Promise((resolve) => timers.setImmediate(resolve, value)),
};
for (const [name, promised] of Object.entries(promisedTimers)) {
  timers[name][util.promisify.custom] = promised;
}

export function pathToFileURL(name) {
  const url = new URL("file:///");
  url.pathname = path.resolve(name).replace(/[%\\]/g, encodeURIComponent);
  return url;
}

export const fileURLToPath = (url) => pathText(new URL(url));

export const builtins = {
  __proto__: null,
  assert,
  "assert/strict": assert.strict,
  buffer: { Buffer, atob, btoa },
  console,
  crypto,
  events: EventEmitter,
  fs,
  "fs/promises": fs.promises,
  os: {
    EOL: "\n",
    arch: () => process.arch,
    homedir: () => process.env.HOME ?? "/workspace",
    platform: () => process.platform,
    tmpdir: () => "/tmp",
  },
  path,
  perf_hooks: { performance },
  process,
  readline,
  "readline/promises": readline.promises,
  timers,
  "timers/promises": promisedTimers,
  url: { URL, URLSearchParams, fileURLToPath, pathToFileURL },
  util,
};
