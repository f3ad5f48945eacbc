// The head and the body of Done.
import { Denied, headline, isError, stackText, userFrames } from "./errors.js";
import { native } from "./native.js";
import { encodeResult } from "./values.js";

const MAX_MESSAGE = 1 << 16;

function causeOf(error) {
  if (native.isOutOfMemory(error)) return "memory";
  if (error instanceof Denied) return "denied";
  return error?.code === "ENOSPC" ? "disk" : undefined;
}

function clip(text) {
  const short = text.length > MAX_MESSAGE ? `${text.slice(0, MAX_MESSAGE)}…` : text;
  return short.toWellFormed();
}

function describe(thrown) {
  if (!isError(thrown)) {
    const message = clip(typeof thrown === "string" ? thrown : native.inspect(thrown));
    return { type: "Error", message, traceback: `Uncaught ${message}` };
  }
  const { type, message } = headline(thrown);
  const parts = [];
  for (let error = thrown; isError(error) && parts.length < 5; error = error.cause) {
    parts.push(clip(stackText(error, userFrames(error.stack))));
  }
  return { type: clip(type), message: clip(message), traceback: parts.join("\nCaused by: ") };
}

// JSON.stringify on the objects would obey a `toJSON` that the user's code gave to all objects.
function toJson(report) {
  if (typeof report !== "object") return JSON.stringify(report);
  const given = Object.entries(report).filter(([, value]) => value !== undefined);
  return `{${given.map(([name, value]) => `"${name}":${toJson(value)}`).join(",")}}`;
}

export const exitHead = (code) => (code === 0 ? "" : `{"exit_code":${code}}`);

export function interruptHead(stack) {
  const traceback = ["Interrupted", ...userFrames(stack)].join("\n");
  return toJson({ error: { type: "Interrupted", message: "the run was interrupted", traceback } });
}

export function errorHead(thrown) {
  const cause = causeOf(thrown);
  if (thrown === null && cause === "memory") {
    return toJson({ error: { type: "InternalError", message: "out of memory" }, cause });
  }
  return toJson({ error: describe(thrown), cause });
}

export const valueBody = (value) => (value === undefined ? "" : encodeResult(value));

export const valueTooLarge = () =>
  new RangeError("The code's value exceeds 64 MiB: write it to a file instead");

export const neverSettles = () =>
  new Error("The code awaits a promise that nothing can settle any more");
