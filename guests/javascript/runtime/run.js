// The event loop, and the report that ends a run. run.c is the other half.

import { acceptReply, callsHoldRun, dropCalls } from "./calls.js";
import { closeGroups } from "./console.js";
import { EventEmitter } from "./events.js";
import { endModulesRun, forgetUnfinishedModules } from "./modules.js";
import { native } from "./native.js";
import { announceExit, endProcess, exitCode, hasExited, process } from "./process.js";
import {
  errorHead,
  exitHead,
  interruptHead,
  neverSettles,
  valueBody,
  valueTooLarge,
} from "./report.js";
import { dropTimers, Timeout, timersHoldRun } from "./timers.js";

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
  endModulesRun();
}

/** Takes the promise of the user's script, and runs all that it started to the end. */
export function finish(script) {
  const completion = settle(script);
  if (completion === script) {
    raiseRejections();
    throw neverSettles();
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
  const body = isHandle(value) ? "" : valueBody(value);
  if (!native.sendDone(exitHead(exitCode()), body)) throw valueTooLarge();
  cleanUp();
}

// What a last line such as `setTimeout(…)` or `input.on(…)` gives is no result.
const isHandle = (value) => value instanceof Timeout || value instanceof EventEmitter;

export function isOutOfMemory(error) {
  // With no room even for an error, the engine throws null.
  if (error === null) return native.ranOutOfMemory();
  // A string that keeps doubling reaches the engine's bound first, as its halves are shared.
  return error?.name === "InternalError" && /^(out of memory|string too long)/.test(error.message);
}

function headOf(thrown, interrupted) {
  if (hasExited()) return exitHead(exitCode());
  return interrupted ? interruptHead(thrown?.stack) : errorHead(thrown);
}

/** Reports a run that threw, exited or was interrupted. */
export function abandon(thrown, interrupted) {
  dropTimers();
  dropCalls();
  try {
    native.sendDone(headOf(thrown, interrupted), "");
  } finally {
    cleanUp();
    forgetUnfinishedModules();
  }
}
