// Stops the user's code past every `catch` and `finally`, and keeps the interpreter. Only the
// inspector can do that to a callback. watchdog.cjs is the other half.
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";

// Shared with the watchdog. It alone enters and leaves STOPPING.
const IDLE = 0;
const RUNNING = 1;
const STOPPING = 2;
// The state, the run's number, and that of the latest run to be interrupted.
const shared = new Int32Array(new SharedArrayBuffer(12));

let session;

export const isInterrupted = () => Atomics.load(shared, 2) === shared[1];

/** Calls `interrupt` from the event loop when a SIGINT has come during the current run. */
export function watchForInterrupts(interrupt) {
  // Keeps a handler for SIGINT in place, which ignores it while the watchdog is not waiting.
  process.binding("contextify").startSigintWatchdog();
  // A listener of the user's would replace that handler.
  for (const event of ["newListener", "removeListener"]) {
    for (const listener of process.listeners(event)) {
      process.off(event, listener);
      process.on(event, (name, ...rest) => name === "SIGINT" || listener(name, ...rest));
    }
  }
  const watchdog = new Worker(new URL("./watchdog.cjs", import.meta.url), {
    workerData: { shared, RUNNING, STOPPING },
    execArgv: [],
    env: {},
    // Otherwise Node would pipe the thread's output to streams that are not yet ours.
    stdout: true,
    stderr: true,
  });
  watchdog.on("message", () => isInterrupted() && interrupt());
  watchdog.unref();
}

export function allowStopping() {
  Atomics.add(shared, 1, 1);
  Atomics.store(shared, 0, RUNNING);
}

/** A stop that is already under way happens in here, and not in whatever follows. */
export function forbidStopping() {
  while (Atomics.compareExchange(shared, 0, RUNNING, IDLE) === STOPPING);
  Atomics.notify(shared, 0);
}

/** Unwinds to the event loop, and drops the promise jobs that are waiting. */
export function stopNow() {
  if (session === undefined) {
    session = new (createRequire(import.meta.url)("node:inspector").Session)();
    session.connect();
  }
  for (;;) session.post("Runtime.terminateExecution");
}
