// Node's `util` module.
import { format } from "./console.js";
import { deepEqual } from "./deep_equal.js";
import { invalidArgument } from "./errors.js";
import { inspect } from "./inspect.js";
import { native } from "./native.js";
import { TextDecoder, TextEncoder } from "./text.js";

function promisify(original) {
  if (typeof original !== "function") throw invalidArgument("original", "a function");
  function promised(...values) {
    return new Promise((resolve, reject) => {
      original.call(this, ...values, (error, value) => (error ? reject(error) : resolve(value)));
    });
  }
  return original[promisify.custom] ?? promised;
}
promisify.custom = Symbol.for("nodejs.util.promisify.custom");

const isA = (kind) => (value) => native.classOf(value) === kind;

export const util = {
  format,
  inspect,
  promisify,
  TextDecoder,
  TextEncoder,
  inherits(child, parent) {
    Object.setPrototypeOf(child.prototype, parent.prototype);
  },
  isDeepStrictEqual: (a, b) => deepEqual(a, b, true),
  types: {
    isArrayBuffer: isA("ArrayBuffer"),
    isDate: isA("Date"),
    isMap: isA("Map"),
    isNativeError: isA("Error"),
    isPromise: isA("Promise"),
    isRegExp: isA("RegExp"),
    isSet: isA("Set"),
    isUint8Array: isA("Uint8Array"),
  },
};
