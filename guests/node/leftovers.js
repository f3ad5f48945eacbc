// What a run leaves behind must not happen in the next one.
import { createRequire, syncBuiltinESMExports } from "node:module";
import timers from "node:timers";
import promised from "node:timers/promises";
import { promisify } from "node:util";
import { isChannel } from "./channel.js";
import { stopNow } from "./stopping.js";

// How long an abandoned run's files and children get to finish.
const DRAIN_MS = 300;
const SWEEP_FROM = 1024;

export const real = { ...timers };
const { nextTick } = process;
const { now } = Date;
const realSleep = promised.setTimeout;
// For a module that is slow to load and seldom needed.
const load = createRequire(import.meta.url);
const pending = new Set();
let sweepAt = SWEEP_FROM;
let generation = 0;

function track(timer) {
  if (pending.size >= sweepAt) {
    for (const old of pending) if (old._destroyed) pending.delete(old);
    sweepAt = SWEEP_FROM + 2 * pending.size;
  }
  pending.add(timer);
  return timer;
}

const tracked = {
  setTimeout: (...values) => track(real.setTimeout(...values)),
  setInterval: (...values) => track(real.setInterval(...values)),
  // Node's queue of immediates does not survive a stop inside one of them, but does one just after.
  setImmediate(callback, ...values) {
    if (typeof callback !== "function") return real.setImmediate(callback);
    const born = generation;
    const call = () => born === generation && callback.apply(immediate, values);
    const immediate = real.setImmediate(() => nextTick(call));
    return immediate;
  },
};

// Node's own version holds a timer that nothing else can reach.
function sleep(delay, value, options = {}) {
  // Node gives the right error for an aborted signal.
  if (options?.signal?.aborted) return realSleep(delay, value, options);
  return new Promise((resolve) => {
    const { signal, ref = true } = options;
    const abort = () => {
      real.clearTimeout(timer);
      resolve(realSleep(delay, value, options));
    };
    const timer = tracked.setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    }, delay);
    if (!ref) timer.unref();
    signal?.addEventListener("abort", abort, { once: true });
  });
}

export function installTimers() {
  tracked.setTimeout[promisify.custom] = sleep;
  tracked.setImmediate[promisify.custom] = promised.setImmediate;
  Object.assign(globalThis, tracked);
  Object.assign(timers, tracked);
  promised.setTimeout = sleep;
  promised.setInterval = async function* setInterval(delay, value, options) {
    for (;;) yield await sleep(delay, value, options);
  };
  promised.scheduler.wait = (delay, options) => sleep(delay, undefined, options);
  syncBuiltinESMExports();
}

export function dropTimers() {
  generation++;
  for (const timer of pending) real.clearTimeout(timer);
  pending.clear();
}

/** Servers, sockets, children, watchers and ports that would keep the next run from ending. */
function closeHandles() {
  for (const handle of process._getActiveHandles()) {
    if (isChannel(handle)) continue;
    handle.removeAllListeners?.().on("error", () => {});
    (handle.destroy ?? handle.close ?? handle.kill)?.call(handle);
    handle.unref?.();
  }
}

/** Ends all that an abandoned run has under way, without resuming its code, and calls `done`. */
export function drain(done) {
  const stopResuming = load("node:v8").promiseHooks.onBefore(stopNow);
  const deadline = now() + DRAIN_MS;
  function check(wasQuiet) {
    dropTimers();
    closeHandles();
    const requests = process._getActiveRequests();
    for (const request of requests) if (request.oncomplete) request.oncomplete = () => {};
    if ((wasQuiet && requests.length === 0) || now() > deadline) {
      stopResuming();
      done();
    } else {
      real.setTimeout(check, 1, requests.length === 0);
    }
  }
  check(false);
}
