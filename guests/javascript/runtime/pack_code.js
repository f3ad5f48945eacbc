// Decides whether a function or class means the same when it is made again from its source.
import { native } from "./native.js";

const { toString: functionText } = Function.prototype;
const sourceOf = (code) => functionText.call(code);

export const isClass = (value) =>
  native.functionFacts(value) !== undefined &&
  Object.getOwnPropertyDescriptor(value, "prototype")?.writable === false &&
  /^class\b/.test(sourceOf(value));

/** The class whose prototype `object` is, if any. */
export function classOwning(object) {
  const type = Object.getOwnPropertyDescriptor(object, "constructor")?.value;
  return isClass(type) && type.prototype === object ? type : undefined;
}

/** Whether `member` is what the source of `type` itself puts under `key`. */
export function isWrittenIn(type, key, member) {
  if (member === type || native.functionFacts(member) === undefined) return false;
  const name = typeof key === "symbol" ? `[${key.description}]` : key;
  return (
    [name, `get ${name}`, `set ${name}`].includes(member.name) &&
    sourceOf(type).includes(sourceOf(member))
  );
}

function* methodsOf(type) {
  for (const holder of [type, type.prototype]) {
    for (const key of Reflect.ownKeys(holder)) {
      const { value, get, set } = Object.getOwnPropertyDescriptor(holder, key);
      yield* [value, get, set].filter((member) => isWrittenIn(type, key, member));
    }
  }
}

// The engine gives a class's parts the class, its private names and its field initialiser as
// captured variables. Any other comes from a scope around the class.
function standsAlone(type) {
  const parts = new Set([type, ...methodsOf(type)]);
  for (const part of parts) {
    for (const [name, value] of native.functionFacts(part)[4]) {
      if (name.startsWith("#") || name === "<class_fields_init>") {
        if (typeof value === "function") parts.add(value);
      } else if (name !== type.name && name !== "this" && name !== "<home_object>") {
        return false;
      } else if (value !== type && value !== type.prototype) {
        return false;
      }
    }
  }
  return true;
}

/** The start of a function's or class's record, or undefined if its source is not enough. */
export function describeCode(code) {
  const facts = native.functionFacts(code);
  if (facts === undefined) return undefined;
  const [file, line, strict, usesSuper, captured] = facts;
  if (file.startsWith("/runtime/")) return undefined;
  const source = sourceOf(code);
  if (isClass(code)) return standsAlone(code) ? { kind: "class", source, line } : undefined;
  return usesSuper || captured.length > 0 ? undefined : { kind: "function", source, line, strict };
}
