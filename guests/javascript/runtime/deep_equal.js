// Deep equality, as Node's `assert` has it.
import { isError } from "./errors.js";
import { native } from "./native.js";
import { bytesOf } from "./text.js";

const isObject = (value) => typeof value === "object" && value !== null;

// biome-ignore lint/suspicious/noDoubleEquals: this is what the legacy assertions mean.
export const looselyEqual = (a, b) => a == b || Object.is(a, b);

/** What an object holds beside its enumerable properties, if that is a list of values. */
function contentsOf(object, kind) {
  if (isError(object)) return [object.name, object.message];
  if (kind === "RegExp") return [String(object)];
  if (kind === "ArrayBuffer" || kind === "DataView") return [bytesOf(object).toHex()];
  if (["Date", "Number", "String", "Boolean", "BigInt"].includes(kind)) return [object.valueOf()];
  return Array.isArray(object) ? [object.length] : [];
}

/** Whether each member of one Set or Map has an equal of its own in the other. */
function sameMembers(a, b, equal) {
  if (a.size !== b.size) return false;
  const valueIn = (collection, key) => (collection instanceof Map ? collection.get(key) : null);
  const unmatched = new Set(b.keys());
  return a.keys().every((key) => {
    const matches = (other) => equal(key, other) && equal(valueIn(a, key), valueIn(b, other));
    if (unmatched.has(key) && matches(key)) return unmatched.delete(key);
    return unmatched.values().some((other) => matches(other) && unmatched.delete(other));
  });
}

export function deepEqual(first, second, strict) {
  // The pairs now being compared count as equal, which ends cycles.
  const open = new Map();
  const isListed = (object, key) => Object.prototype.propertyIsEnumerable.call(object, key);
  const keysOf = (object) =>
    strict ? Reflect.ownKeys(object).filter((key) => isListed(object, key)) : Object.keys(object);

  function sameInside(a, b, kind) {
    const [keys, contents] = [keysOf(a), contentsOf(b, kind)];
    return (
      keys.length === keysOf(b).length &&
      contentsOf(a, kind).every((item, i) => Object.is(item, contents[i])) &&
      keys.every((key) => isListed(b, key) && equal(a[key], b[key])) &&
      ((kind !== "Map" && kind !== "Set") || sameMembers(a, b, equal))
    );
  }

  function equal(a, b) {
    if (isObject(a) !== isObject(b)) return false;
    if (!isObject(a) || a === b) return strict ? Object.is(a, b) : looselyEqual(a, b);
    const kind = native.classOf(a);
    if (kind !== native.classOf(b)) return false;
    if (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    const partners = open.get(a) ?? [];
    if (partners.includes(b)) return true;
    open.set(a, [...partners, b]);
    const same = sameInside(a, b, kind);
    open.set(a, partners);
    return same;
  }

  return equal(first, second);
}
