// structuredClone.
import { checkOptions } from "./errors.js";
import { inspect } from "./inspect.js";
import { native } from "./native.js";

const ERROR_TYPES = { EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
const VIEW_TYPES = Object.fromEntries(
  Object.getOwnPropertyNames(globalThis)
    .filter((name) => /.Array$|^DataView$/.test(name))
    .map((name) => [name, globalThis[name]]),
);

function refuse(value) {
  throw new DOMException(`${inspect(value, { depth: 0 })} could not be cloned.`, "DataCloneError");
}

/** A new object of the same kind, still without the members that may refer back to it. */
function shellOf(value, kind, copy) {
  if (Object.hasOwn(VIEW_TYPES, kind)) {
    const length = kind === "DataView" ? value.byteLength : value.length;
    return new VIEW_TYPES[kind](copy(value.buffer), value.byteOffset, length);
  }
  switch (kind) {
    case "Object":
      return {};
    case "Array":
      return new Array(value.length);
    case "Map":
      return new Map();
    case "Set":
      return new Set();
    case "Date":
      return new Date(value.getTime());
    case "RegExp":
      return new RegExp(value.source, value.flags);
    case "ArrayBuffer":
      return value.slice(0);
    case "Boolean":
    case "Number":
    case "String":
    case "BigInt":
      return Object(value.valueOf());
    case "Error":
      return new (Object.hasOwn(ERROR_TYPES, value.name) ? ERROR_TYPES[value.name] : Error)(
        value.message,
      );
    default:
      return refuse(value);
  }
}

export function structuredClone(root, options) {
  checkOptions("structuredClone", options, []);
  const copies = new Map();
  function copy(value) {
    if (typeof value === "symbol" || typeof value === "function") refuse(value);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const kind = Array.isArray(value) ? "Array" : native.classOf(value);
    const shell = shellOf(value, kind, copy);
    copies.set(value, shell);
    // Defined, not assigned, so that a key "__proto__" stays a key.
    const carry = (key, enumerable) => {
      const member = { value: copy(value[key]), writable: true, enumerable, configurable: true };
      Object.defineProperty(shell, key, member);
    };
    if (kind === "Object" || kind === "Array")
      for (const key of Object.keys(value)) carry(key, true);
    if (kind === "Error") for (const key of ["stack", "cause"]) if (key in value) carry(key, false);
    if (kind === "Map") for (const [key, item] of value) shell.set(copy(key), copy(item));
    if (kind === "Set") for (const item of value) shell.add(copy(item));
    return shell;
  }
  return copy(root);
}
