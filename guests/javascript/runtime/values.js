// Values as they cross the wall: see docs/values.md.
import { native } from "./native.js";

const MAX_DEPTH = 128;
const HEXADECIMAL_FROM = 10n ** 4000n;
const DATE_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,3}0*)?)?(Z|[+-]\d\d:\d\d)$/;

const tagged = (type, json) => `{"$type":"${type}","value":${json}}`;

export function isPlainObject(value) {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

function encodeNumber(number) {
  if (Number.isSafeInteger(number)) return Object.is(number, -0) ? "-0.0" : String(number);
  if (Number.isNaN(number)) return tagged("float", '"nan"');
  if (!Number.isFinite(number)) return tagged("float", number > 0 ? '"inf"' : '"-inf"');
  const text = String(number);
  return text.includes(".") || text.includes("e") ? text : `${text}.0`;
}

function encodeBigInt(integer) {
  const [sign, size] = integer < 0n ? ["-", -integer] : ["", integer];
  const digits = size < HEXADECIMAL_FROM ? size.toString() : `0x${size.toString(16)}`;
  return tagged("int", `"${sign}${digits}"`);
}

function encodeOpaque(value) {
  return tagged("opaque", JSON.stringify(native.inspect(value, { depth: 4 }).toWellFormed()));
}

class TooDeep extends TypeError {}

/** `other` encodes the values that have no exact form, or throws. */
function encode(value, depth, other) {
  switch (typeof value) {
    case "undefined":
      return "null";
    case "boolean":
      return String(value);
    case "number":
      return encodeNumber(value);
    case "bigint":
      return encodeBigInt(value);
    case "string":
      if (value.isWellFormed()) return JSON.stringify(value);
      return tagged("str", `"${native.toBase64(native.toUtf8(value))}"`);
    case "object":
      return value === null ? "null" : encodeObject(value, depth, other);
    default:
      return other(value);
  }
}

/** The depth inside a container. A cycle ends here too, along the first path that enters it. */
function deeper(depth) {
  if (depth >= MAX_DEPTH) throw new TooDeep();
  return depth + 1;
}

function encodeList(items, depth, other) {
  const parts = [];
  for (let i = 0; i < items.length; i++) parts[i] = encode(items[i], depth, other);
  return `[${parts.join(",")}]`;
}

function encodePairs(pairs, depth, other) {
  return tagged("dict", `[${pairs.map((pair) => encodeList(pair, depth, other)).join(",")}]`);
}

function encodeRecord(object, depth, other) {
  const parts = Object.keys(object);
  for (let i = 0; i < parts.length; i++) {
    const key = parts[i];
    if (key === "$type" || !key.isWellFormed())
      return encodePairs(Object.entries(object), depth, other);
  }
  for (let i = 0; i < parts.length; i++) {
    parts[i] = `${JSON.stringify(parts[i])}:${encode(object[parts[i]], depth, other)}`;
  }
  return `{${parts.join(",")}}`;
}

function encodeObject(object, depth, other) {
  if (Array.isArray(object)) return encodeList(object, deeper(depth), other);
  if (isPlainObject(object)) return encodeRecord(object, deeper(depth), other);
  switch (native.classOf(object)) {
    case "Set":
      return tagged("set", encodeList([...object], deeper(depth), other));
    case "Map":
      return encodePairs([...object], deeper(depth), other);
    case "Uint8Array":
      return tagged("bytes", `"${native.toBase64(object)}"`);
    case "ArrayBuffer":
      return tagged("bytes", `"${native.toBase64(new Uint8Array(object))}"`);
    case "Date": {
      const year = object.getUTCFullYear();
      if (!(year >= 1 && year <= 9999)) return other(object);
      return tagged("datetime", `"${object.toISOString().replace("Z", "+00:00")}"`);
    }
    default:
      return other(object);
  }
}

export function encodeResult(value) {
  try {
    return encode(value, 0, encodeOpaque);
  } catch (error) {
    if (error instanceof TooDeep) return encodeOpaque(value);
    throw error;
  }
}

export function encodeArgument(tool, value) {
  const refuse = (part) => {
    throw new TypeError(
      `${tool} cannot be given ${native.inspect(part, { depth: 0 })}: pass plain objects, arrays, ` +
        "strings, numbers, booleans, null, BigInt, Uint8Array, Date, Map or Set",
    );
  };
  try {
    return encode(value, 0, refuse);
  } catch (error) {
    if (!(error instanceof TooDeep)) throw error;
    throw new TypeError(`An argument of ${tool} is cyclic, or nests over ${MAX_DEPTH} levels deep`);
  }
}

function reviveTagged({ $type, value }) {
  switch ($type) {
    case "int":
      return value.startsWith("-") ? -BigInt(value.slice(1)) : BigInt(value);
    case "float":
      return { nan: NaN, inf: Infinity, "-inf": -Infinity }[value];
    case "bytes":
      return native.fromBase64(value);
    case "str":
      return native.fromUtf8(native.fromBase64(value));
    case "tuple":
      return revive(value);
    case "set":
    case "frozenset":
      return new Set(revive(value));
    case "dict":
      return new Map(revive(value));
    case "datetime":
      return DATE_TIME.test(value) ? new Date(value) : value;
    case "timedelta":
      return { days: value[0], seconds: value[1], microseconds: value[2] };
    case "decimal":
    case "date":
    case "time":
    case "opaque":
      return value;
    default:
      throw new TypeError(`A value from the host has the unknown type ${native.inspect($type)}`);
  }
}

function revive(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(revive);
  if (Object.hasOwn(value, "$type")) return reviveTagged(value);
  for (const key of Object.keys(value)) value[key] = revive(value[key]);
  return value;
}

export function decode(json) {
  const value = JSON.parse(json);
  return json.includes('"$type"') ? revive(value) : value;
}
