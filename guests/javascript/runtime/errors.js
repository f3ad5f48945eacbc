// Stockade's own errors, and stack traces in Node's form with only the user's frames.
import { native } from "./native.js";

export class Denied extends Error {}
export class ToolError extends Error {}
for (const type of [Denied, ToolError]) {
  Object.defineProperty(type.prototype, "name", {
    value: type.name,
    writable: true,
    configurable: true,
  });
}

export function withCode(error, code) {
  error.code = code;
  return error;
}

export function invalidArgument(name, expected) {
  const error = new TypeError(`The "${name}" argument must be ${expected}`);
  return withCode(error, "ERR_INVALID_ARG_TYPE");
}

export function missingExport(specifier, name, exports) {
  const known = Object.keys(exports).join(", ");
  return new SyntaxError(
    `The module '${specifier}' has no export named '${name}'. It has: ${known}`,
  );
}

/** Throws for any option that is set and is not among `supported`, so that none is ignored. */
export function checkOptions(where, options, supported) {
  for (const name of Object.keys(options ?? {})) {
    if (options[name] === undefined || supported.includes(name)) continue;
    const known = supported.length > 0 ? `Supported: ${supported.join(", ")}` : "It takes none";
    throw new TypeError(`${where} does not support the option "${name}" in this sandbox. ${known}`);
  }
}

export const isError = (value) => native.classOf(value) === "Error" || value instanceof Error;

export function headline(error) {
  const { name = "Error", message = "" } = error;
  // A subclass that sets no name is still best known by its own.
  const type = (name === "Error" && error.constructor?.name) || String(name);
  return { type, message: String(message), text: message === "" ? type : `${type}: ${message}` };
}

export function userFrames(stack) {
  if (typeof stack !== "string") return [];
  return stack
    .split("\n")
    .filter((line) => line.startsWith("    at ") && !native.isHiddenFrame(line))
    .map((line) => line.replace(/at <(?:eval|anonymous)> \((.*)\)$/, "at $1"))
    .slice(0, 10);
}

export const stackText = (error, frames) => [headline(error).text, ...frames].join("\n");

/** Gives `error` the frames of `site`, an error made where the user's code started the work. */
export function raisedAt(error, site) {
  error.stack = stackText(error, userFrames(site.stack));
  return error;
}

export function installStackTraces() {
  // The engine counts the runtime's frames too.
  Error.stackTraceLimit = 24;
  const { get, set } = Object.getOwnPropertyDescriptor(Error.prototype, "stack");
  const complete = (error, stack) =>
    typeof stack === "string" && !Error.prepareStackTrace
      ? stackText(error, userFrames(stack))
      : stack;
  Object.defineProperty(Error.prototype, "stack", {
    get() {
      return complete(this, get.call(this));
    },
    set,
  });
  const capture = Error.captureStackTrace;
  Error.captureStackTrace = function captureStackTrace(target, above = captureStackTrace) {
    capture(target, above);
    target.stack = complete(target, target.stack);
  };
}
