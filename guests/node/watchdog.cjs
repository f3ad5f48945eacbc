// A thread that hears SIGINT even while the main one computes. stopping.js is the other half.
const { Script } = require("node:vm");
const { parentPort, workerData } = require("node:worker_threads");

const { shared, RUNNING, STOPPING } = workerData;
// How long the main thread has to end the run by itself, as it does if it was only waiting.
const PATIENCE_MS = 25;

// Threads get no signal events, but a signal can end a script.
const sleep = new Script("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)");
let session;

function awaitSignal() {
  try {
    sleep.runInThisContext({ breakOnSigint: true });
  } catch (error) {
    if (error.code !== "ERR_SCRIPT_EXECUTION_INTERRUPTED") throw error;
  }
}

function stopMainThread() {
  if (session === undefined) {
    session = new (require("node:inspector").Session)();
    session.connectToMainThread();
  }
  // The answer comes once the main thread has unwound.
  session.post("Runtime.terminateExecution", () => {
    Atomics.store(shared, 0, RUNNING);
    parentPort.postMessage(null);
    setImmediate(watch);
  });
}

function watch() {
  for (;;) {
    awaitSignal();
    if (Atomics.load(shared, 0) !== RUNNING) continue;
    const run = Atomics.load(shared, 1);
    Atomics.store(shared, 2, run);
    parentPort.postMessage(null);
    if (Atomics.wait(shared, 0, RUNNING, PATIENCE_MS) !== "timed-out") continue;
    if (Atomics.load(shared, 1) !== run) continue;
    if (Atomics.compareExchange(shared, 0, RUNNING, STOPPING) === RUNNING) {
      return stopMainThread();
    }
  }
}

// Keeps the thread alive while it waits for an answer.
parentPort.on("message", () => {});
watch();
