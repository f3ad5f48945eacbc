// One run, from its message to its Done. A run stands for the process: it ends where Node would
// exit, and the listeners on `process` are its own.
import { EventEmitter } from "node:events";
import fs from "node:fs";
import { acceptReply, callsHoldRun, dropCalls } from "../javascript/runtime/calls.js";
import { Denied } from "../javascript/runtime/errors.js";
import {
  errorHead,
  exitHead,
  interruptHead,
  neverSettles,
  valueBody,
  valueTooLarge,
} from "../javascript/runtime/report.js";
import { installTools } from "../javascript/runtime/tools.js";
import { unpack } from "../javascript/runtime/unpack.js";
import { decode } from "../javascript/runtime/values.js";
import {
  DONE,
  fits,
  listen,
  PACK,
  REPLY,
  RUN,
  SETUP,
  send,
  UNPACK,
  updateWaiting,
  WARM,
} from "./channel.js";
import { compile, evaluate } from "./compile.js";
import { freeDeadBuffers } from "./garbage.js";
import { isRefusedFile } from "./globals.js";
import { drain, dropTimers, real } from "./leftovers.js";
import { endModulesRun, forgetUnfinishedModules } from "./module_caches.js";
import { importBinding } from "./modules.js";
import { noteGivenGlobals, pack } from "./pack.js";
import { resetStdio } from "./stdio.js";
import {
  allowStopping,
  forbidStopping,
  isInterrupted,
  stopNow,
  watchForInterrupts,
} from "./stopping.js";
import { closeTestRunner } from "./test_runner.js";
import { declare, forget } from "./variables.js";

const LAST_RESORT = JSON.stringify({
  error: {
    type: "InternalError",
    message:
      "the run failed, and so did describing that, as when code has replaced built-in methods: " +
      "reset the sandbox",
  },
});

const emit = EventEmitter.prototype.emit.bind(process);
// The run whose code may go on, if any.
let run;
let ownListeners;

const exitCode = () => Number(process.exitCode ?? 0) & 0xff;

// What a last line such as `setTimeout(…)` or `server.listen(…)` gives is no result.
const isHandle = (value) => value instanceof EventEmitter || typeof value?.hasRef === "function";

function sendDone(head, body) {
  dropTimers();
  dropCalls();
  resetStdio();
  endModulesRun();
  closeTestRunner();
  process.exitCode = undefined;
  for (const event of process.eventNames()) {
    for (const listener of process.listeners(event)) {
      if (!ownListeners.has(listener)) process.off(event, listener);
    }
  }
  send(DONE, 0, head, body);
  freeDeadBuffers();
}

/** Ends a run that may have work under way. */
function abandon(head) {
  forbidStopping();
  for (const thread of run.threads) thread.removeAllListeners().terminate();
  run = undefined;
  dropCalls();
  drain(() => {
    forgetUnfinishedModules();
    sendDone(head, "");
  });
}

function fail(error) {
  let head = LAST_RESORT;
  try {
    if (isRefusedFile(error)) Object.setPrototypeOf(error, Denied.prototype);
    head = errorHead(error);
  } finally {
    abandon(head);
  }
}

function announceExit() {
  if (run.exiting) return;
  run.exiting = true;
  emit("exit", exitCode());
}

function exit(code) {
  if (run !== undefined) {
    process.exitCode = code ?? process.exitCode;
    announceExit();
    abandon(exitHead(exitCode()));
  }
  stopNow();
}

function raise(error, origin = "uncaughtException") {
  try {
    if (!emit("uncaughtException", error, origin)) fail(error);
  } catch (another) {
    if (run !== undefined) fail(another);
  }
}

// Not while the top level is awaiting: it may yet handle them, as when it starts two calls and then
// awaits each in turn.
function raiseRejections() {
  for (const [promise, reason] of run?.rejections ?? []) {
    run?.rejections.delete(promise);
    if (run && !emit("unhandledRejection", reason, promise)) raise(reason, "unhandledRejection");
  }
}

/** The event loop has nothing left to do. */
function finish() {
  if (isInterrupted()) return abandon(interruptHead());
  if (run.rejections.size > 0 || (!run.warned && process.listenerCount("beforeExit") > 0)) {
    // Their listeners may start more.
    real.setImmediate(() => {});
    if (run.rejections.size > 0) return raiseRejections();
    run.warned = true;
    return emit("beforeExit", exitCode());
  }
  if (!run.completed) throw neverSettles();
  announceExit();
  const [head, body] = [exitHead(exitCode()), isHandle(run.value) ? "" : valueBody(run.value)];
  if (!fits(head, body)) throw valueTooLarge();
  forbidStopping();
  run = undefined;
  sendDone(head, body);
}

async function execute(own, main) {
  try {
    own.value = (await main())?.value;
    own.completed = true;
    if (own.value instanceof Promise) own.value = await own.value;
    own.settled = true;
    if (own.rejections.size > 0) real.setImmediate(raiseRejections);
  } catch (error) {
    if (run === own) fail(error);
  }
}

function begin(main) {
  run = { rejections: new Map(), threads: [] };
  allowStopping();
  updateWaiting();
  execute(run, main);
}

function accept({ kind, id, head, body }) {
  if (kind === SETUP) {
    const { variables = {}, tools = [] } = JSON.parse(head);
    installTools(tools, body || "[]");
    Object.assign(process.env, variables);
    noteGivenGlobals();
  } else if (kind === REPLY) {
    acceptReply([id, head, body]);
    updateWaiting();
  } else if (kind === RUN) {
    begin(() => {
      for (const [name, value] of Object.entries(decode(head || "{}"))) declare(name, "var", value);
      return compile(body)();
    });
  } else if (kind === UNPACK) {
    const host = { fs, process, importBinding, evaluate, declare, forget };
    begin(async () => ({ value: await unpack(head, host) }));
  } else if (kind === PACK) {
    begin(async () => ({ value: pack(head) }));
  } else if (kind === WARM) {
    begin(async () => ({}));
  }
}

// Node's events that decide a process's fate. What happens between runs concerns none.
const FATES = {
  __proto__: null,
  uncaughtException: raise,
  unhandledRejection(reason, promise) {
    run.rejections.set(promise, reason);
    if (run.settled) raiseRejections();
  },
  rejectionHandled: (promise) => run.rejections.delete(promise),
  beforeExit() {
    // From inside the loop, which a stop would otherwise leave for good.
    real.setImmediate(() => process.nextTick(finishOrFail));
  },
};

function finishOrFail() {
  try {
    if (run !== undefined) finish();
  } catch (error) {
    if (run !== undefined) fail(error);
  }
}

export function serve() {
  noteGivenGlobals();
  watchForInterrupts(() => run && abandon(interruptHead()));
  listen(accept, () => run === undefined || callsHoldRun());
  process.on("worker", (thread) => run?.threads.push(thread));
  ownListeners = new Set(process.eventNames().flatMap((event) => process.listeners(event)));
  process.exit = exit;
  process.emit = (event, ...values) => {
    if (!(event in FATES)) return emit(event, ...values);
    if (run !== undefined) FATES[event](...values);
    return true;
  };
}
