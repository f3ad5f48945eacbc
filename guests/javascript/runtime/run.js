// The event loop, and the report that ends a run. run.c is the other half.
import { closeGroups } from "./console.js";
import { Denied, headline, isError, stackText, userFrames } from "./errors.js";
import { EventEmitter } from "./events.js";
import { inspect } from "./inspect.js";
import { native } from "./native.js";
import { announceExit, endProcess, exitCode, hasExited, process } from "./process.js";
import { dropTimers, Timeout, timersHoldRun } from "./timers.js";
import { acceptReply, callsHoldRun, dropCalls } from "./tools.js";
import { encodeResult } from "./values.js";

const MAX_MESSAGE = 1 << 16;

const isPending = (promise) => native.promiseState(promise) === "pending";

/** Runs a step of the user's code. An error ends the run, unless a listener takes it. */
function guarded(step) {
  try {
    step();
    return true;
  } catch (error) {
    if (!process.emit("uncaughtException", error, "uncaughtException")) throw error;
    return false;
  }
}

function raiseRejections() {
  for (const promise of native.takeRejections() ?? []) {
    const reason = native.promiseResult(promise);
    if (process.emit("unhandledRejection", reason, promise)) continue;
    guarded(() => {
      throw reason;
    });
  }
}

function runJobs() {
  while (!guarded(native.runJobs));
}

/** Waits for one reply or timer and handles it. Returns false if none can come. */
function turn() {
  if (!timersHoldRun() && !callsHoldRun()) return false;
  const reply = native.receiveReply(Timeout.timeToNext());
  if (reply !== undefined) {
    acceptReply(reply);
    runJobs();
  }
  guarded(Timeout.fireNextIfDue);
  runJobs();
  return true;
}

// Meanwhile other rejections are left alone: code that is still awaiting may yet handle them, as
// when it starts two calls and then awaits each in turn.
function settle(promise) {
  runJobs();
  while (isPending(promise) && turn());
  if (isPending(promise)) return promise;
  if (native.promiseState(promise) === "rejected") throw native.promiseResult(promise);
  return native.promiseResult(promise);
}

function cleanUp() {
  dropTimers();
  dropCalls();
  endProcess();
  closeGroups();
}

/** Takes the promise of the user's script, and runs all that it started to the end. */
export function finish(script) {
  const completion = settle(script);
  if (completion === script) {
    raiseRejections();
    throw new Error("The code awaits a promise that nothing can settle any more");
  }
  let { value } = completion;
  if (native.classOf(value) === "Promise") {
    value.catch(() => {});
    value = settle(value);
  }
  do {
    raiseRejections();
    runJobs();
  } while (turn());
  announceExit();
  const json = value === undefined || isHandle(value) ? "" : encodeResult(value);
  if (!native.sendDone(exitCode() === 0 ? "" : `{"exit_code":${exitCode()}}`, json)) {
    throw new RangeError("The code's value exceeds 64 MiB: write it to a file instead");
  }
  cleanUp();
}

// What a last line such as `setTimeout(…)` or `input.on(…)` gives is no result.
const isHandle = (value) => value instanceof Timeout || value instanceof EventEmitter;

function isOutOfMemory(error) {
  // With no room even for an error, the engine throws null.
  if (error === null) return native.ranOutOfMemory();
  // A string that keeps doubling reaches the engine's bound first, as its halves are shared.
  return error?.name === "InternalError" && /^(out of memory|string too long)/.test(error.message);
}

function causeOf(error) {
  if (isOutOfMemory(error)) return "memory";
  if (error instanceof Denied) return "denied";
  return error?.code === "ENOSPC" ? "disk" : undefined;
}

function clip(text) {
  const short = text.length > MAX_MESSAGE ? `${text.slice(0, MAX_MESSAGE)}…` : text;
  return short.toWellFormed();
}

function describe(thrown) {
  if (!isError(thrown)) {
    const message = clip(typeof thrown === "string" ? thrown : inspect(thrown));
    return { type: "Error", message, traceback: `Uncaught ${message}` };
  }
  const { type, message } = headline(thrown);
  const parts = [];
  for (let error = thrown; isError(error) && parts.length < 5; error = error.cause) {
    parts.push(clip(stackText(error, userFrames(error.stack))));
  }
  return { type: clip(type), message: clip(message), traceback: parts.join("\nCaused by: ") };
}

function reportOf(thrown, interrupted) {
  if (hasExited()) return { exit_code: exitCode() };
  if (interrupted) {
    const traceback = ["Interrupted", ...userFrames(thrown?.stack)].join("\n");
    return { error: { type: "Interrupted", message: "the run was interrupted", traceback } };
  }
  const cause = causeOf(thrown);
  if (thrown === null && cause === "memory") {
    return { error: { type: "InternalError", message: "out of memory" }, cause };
  }
  return { error: describe(thrown), cause };
}

/** Reports a run that threw, exited or was interrupted. */
export function abandon(thrown, interrupted) {
  dropTimers();
  dropCalls();
  try {
    native.sendDone(toJson(reportOf(thrown, interrupted)), "");
  } finally {
    cleanUp();
  }
}

// JSON.stringify on the objects would obey a `toJSON` that the user's code gave to all objects.
function toJson(report) {
  if (typeof report !== "object") return JSON.stringify(report);
  const given = Object.entries(report).filter(([, value]) => value !== undefined);
  return `{${given.map(([name, value]) => `"${name}":${toJson(value)}`).join(",")}}`;
}
