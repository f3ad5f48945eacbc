// Node's `assert` module.
import { deepEqual, looselyEqual } from "./deep_equal.js";
import { invalidArgument, isError } from "./errors.js";
import { inspect } from "./inspect.js";

const show = (value) => inspect(value, { depth: 8 });

class AssertionError extends Error {
  constructor({ message, actual, expected, operator }) {
    super(
      message ?? `${operator} failed\n  actual: ${show(actual)}\n  expected: ${show(expected)}`,
    );
    Object.assign(this, {
      name: "AssertionError",
      code: "ERR_ASSERTION",
      actual,
      expected,
      operator,
    });
  }
}

function check(holds, details) {
  if (holds) return;
  throw isError(details.message) ? details.message : new AssertionError(details);
}

const comparison = (operator, test) => (actual, expected, message) =>
  check(test(actual, expected), { message, actual, expected, operator });

/** `expected` is a class, a pattern, a function that approves, or an object of properties. */
function matches(error, expected) {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    const isErrorClass = expected === Error || expected.prototype instanceof Error;
    return !isErrorClass && expected(error) === true;
  }
  const keys = [...Object.keys(expected), ...(isError(expected) ? ["name", "message"] : [])];
  return keys.every((key) => {
    const [actual, wanted] = [error?.[key], expected[key]];
    const isPattern = wanted instanceof RegExp && typeof actual === "string";
    return isPattern ? wanted.test(actual) : deepEqual(actual, wanted, true);
  });
}

// An outcome is [] or [error], since anything can be thrown.
function outcomeOf(action) {
  if (typeof action !== "function") throw invalidArgument("fn", "a function");
  try {
    action();
    return [];
  } catch (error) {
    return [error];
  }
}

const settledOutcomeOf = (action) =>
  (typeof action === "function" ? action() : action).then(
    () => [],
    (error) => [error],
  );

function expectFailure(operator, outcome, expected, message) {
  if (typeof expected === "string") return expectFailure(operator, outcome, undefined, expected);
  check(outcome.length > 0, { message: message ?? "Missing expected exception.", operator });
  const [actual] = outcome;
  check(expected === undefined || matches(actual, expected), {
    message,
    actual,
    expected,
    operator,
  });
}

function expectSuccess(operator, outcome, expected) {
  const [actual] = outcome;
  if (outcome.length === 0) return;
  if (expected && typeof expected !== "string" && !matches(actual, expected)) throw actual;
  check(false, {
    message: `Got unwanted exception: ${actual?.message ?? actual}`,
    actual,
    operator,
  });
}

function makeAssert(strict) {
  const assert = (actual, message) =>
    check(actual, { message, actual, expected: true, operator: "assert" });
  const tests = {
    equal: strict ? Object.is : looselyEqual,
    strictEqual: Object.is,
    deepEqual: (a, b) => deepEqual(a, b, strict),
    deepStrictEqual: (a, b) => deepEqual(a, b, true),
  };
  for (const [name, test] of Object.entries(tests)) {
    const opposite = `not${name[0].toUpperCase()}${name.slice(1)}`;
    assert[name] = comparison(name, test);
    assert[opposite] = comparison(opposite, (a, b) => !test(a, b));
  }
  return Object.assign(assert, {
    AssertionError,
    ok: assert,
    fail: (message = "Failed") => check(false, { message, operator: "fail" }),
    match: comparison("match", (text, pattern) => typeof text === "string" && pattern.test(text)),
    doesNotMatch: comparison(
      "doesNotMatch",
      (text, pattern) => typeof text === "string" && !pattern.test(text),
    ),
    ifError(actual) {
      check(actual === undefined || actual === null, {
        actual,
        expected: null,
        operator: "ifError",
      });
    },
    throws: (action, ...rest) => expectFailure("throws", outcomeOf(action), ...rest),
    doesNotThrow: (action, ...rest) => expectSuccess("doesNotThrow", outcomeOf(action), ...rest),
    rejects: async (action, ...rest) =>
      expectFailure("rejects", await settledOutcomeOf(action), ...rest),
    doesNotReject: async (action, ...rest) =>
      expectSuccess("doesNotReject", await settledOutcomeOf(action), ...rest),
  });
}

export const assert = makeAssert(false);
assert.strict = makeAssert(true);
assert.strict.strict = assert.strict;
