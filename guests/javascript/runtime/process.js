// Node's `process`, where a run stands for the process.
import { invalidArgument } from "./errors.js";
import { EventEmitter, watchListeners } from "./events.js";
import { cwd, onPath, setCwd, systemError } from "./files.js";
import { native } from "./native.js";
import { path } from "./path.js";
import { Readable, Writable } from "./streams.js";

let code;
let exiting = false;
let exited = false;
let stdin;
let localZone = "UTC";

export const exitCode = () => (code ?? 0) & 0xff;
export const hasExited = () => exited;
export const localZoneName = () => localZone;

function setZone(variable) {
  const name = variable.replace(/^:/, "") || "UTC";
  native.setLocalZone(name);
  localZone = name;
}

const env = new Proxy(
  {},
  {
    set(variables, name, value) {
      if (name === "TZ") setZone(String(value));
      return Reflect.set(variables, name, String(value));
    },
    deleteProperty(variables, name) {
      if (name === "TZ") setZone("");
      return Reflect.deleteProperty(variables, name);
    },
  },
);

const nanoseconds = () => Math.round(native.now() * 1e6);

function hrtime([seconds, rest] = [0, 0]) {
  const elapsed = nanoseconds() - seconds * 1e9 - rest;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(nanoseconds());

export const process = Object.assign(new EventEmitter(), {
  argv: ["stockade", "/workspace/<code>"],
  env,
  platform: "linux",
  arch: native.architecture,
  pid: 1,
  versions: {},
  stdout: new Writable(1),
  stderr: new Writable(2),
  hrtime,
  cwd,
  uptime: () => native.now() / 1000,
  memoryUsage() {
    const size = native.heapSize();
    return { rss: size, heapTotal: size, heapUsed: size, external: 0, arrayBuffers: 0 };
  },
  chdir(directory) {
    const [mode] = onPath("stat", directory);
    if ((mode & 0o170000) !== 0o040000) throw systemError("ENOTDIR", "chdir", directory);
    setCwd(path.resolve(directory));
  },
  nextTick(callback, ...values) {
    if (typeof callback !== "function") throw invalidArgument("callback", "a function");
    queueMicrotask(() => callback(...values));
  },
  exit(status) {
    process.exitCode = status ?? code;
    announceExit();
    exited = true;
    native.exit();
  },
});

Object.defineProperties(process, {
  exitCode: {
    get: () => code,
    set(status) {
      if (!Number.isInteger(Number(status ?? 0))) throw invalidArgument("code", "an integer");
      native.needLoop();
      code = status;
    },
    enumerable: true,
  },
  stdin: {
    get() {
      native.needLoop();
      stdin ??= new Readable(0);
      return stdin;
    },
    enumerable: true,
  },
});
watchListeners(process, native.needLoop);

/** Tells the listeners, once, that the run is over. */
export function announceExit() {
  if (exiting) return;
  exiting = true;
  process.emit("exit", exitCode());
}

/** Forgets what belonged to the run. */
export function endProcess() {
  code = stdin = undefined;
  exiting = exited = false;
  process.removeAllListeners();
}
