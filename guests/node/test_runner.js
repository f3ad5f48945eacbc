// `node:test` reports once in a process. In a later run it would fail each test without a word.
import { internal } from "./internals.js";

const HARNESS = "NativeModule internal/test_runner/harness";
const ADVICE =
  "node:test has already reported, and can do so only once in a process. Put the tests in a file " +
  "and run require('child_process').spawnSync('node', ['--test', file], {stdio: 'inherit'}), " +
  "or reset the sandbox";

const { moduleLoadList } = process;
const { bigint: now } = process.hrtime;
let lastRunEnd;

function guard({ prototype }) {
  const { createSubtest } = prototype;
  prototype.createSubtest = function (...values) {
    if (this.parent === null && this.startTime < lastRunEnd) throw new Error(ADVICE);
    return createSubtest.apply(this, values);
  };
}

/** Comes at the end of a run. If that began any test, later ones throw an error that says why. */
export function closeTestRunner() {
  if (!moduleLoadList.includes(HARNESS)) return;
  const Test = lastRunEnd === undefined && internal("test_runner/test")?.Test;
  if (Test) guard(Test);
  lastRunEnd = now();
}
