// Writes the variables for ../javascript/runtime/unpack.js, which describes the format. Node does not
// tell what a function has captured or an instance keeps private, so only plain data goes.
import fs from "node:fs";
import { types } from "node:util";
import { CONFIGURABLE, ENUMERABLE, WRITABLE } from "../javascript/runtime/unpack.js";
import { variables } from "./variables.js";

const LOST = { kind: "lost" };
const FLUSH_AT = 1 << 18;
const VIEWS = ["Int8", "Uint8", "Uint8Clamped", "Int16", "Uint16", "Int32", "Uint32"]
  .concat("Float32", "Float64", "BigInt64", "BigUint64")
  .map((name) => `${name}Array`);
const KINDS = new Map(
  ["Object", "Array", "Map", "Set", "Date", "RegExp", "ArrayBuffer", "Buffer", ...VIEWS].map(
    (name) => [globalThis[name].prototype, name],
  ),
);

const given = new Map();

/** A fork's own runner defines these. */
export function noteGivenGlobals() {
  for (const [name, , value] of variables()) given.set(name, value);
}

function flagsOf({ writable, enumerable, configurable }) {
  return (writable && WRITABLE) | (enumerable && ENUMERABLE) | (configurable && CONFIGURABLE);
}

function workingFolder() {
  try {
    return process.cwd();
  } catch {
    return "/workspace"; // It has been removed.
  }
}

class Packing {
  ids = new Map();

  refer(value) {
    if (value === undefined) return [];
    if (typeof value === "bigint") return ["bigint", value.toString(16)];
    if (Object.is(value, -0)) return ["number", "-0"];
    if (typeof value === "number") return Number.isFinite(value) ? value : ["number", `${value}`];
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (!this.ids.has(value)) this.ids.set(value, this.ids.size);
    return [this.ids.get(value)];
  }

  describeContent(object, kind) {
    const items = (values) => Array.from(values, (value) => this.refer(value));
    if (kind === "Object" || kind === "Array") return { kind };
    if (kind === "Map") return { kind, items: items([...object].flat()) };
    if (kind === "Set") return { kind, items: items(object) };
    if (kind === "Date") return { kind, value: this.refer(object.getTime()) };
    if (kind === "RegExp") return { kind, source: object.source, flags: object.flags };
    if (kind === "ArrayBuffer") {
      if (object.resizable) throw new TypeError("It would come with a fixed size");
      return { kind, bytes: Buffer.from(object).toString("base64") };
    }
    const { buffer, byteOffset, length } = object;
    const view = { kind: "view", type: kind, buffer: this.refer(buffer), byteOffset, length };
    if (kind !== "Buffer") return view;
    return { ...view, type: "Uint8Array", prototype: this.refer(Buffer.prototype) };
  }

  describe(value) {
    if (KINDS.has(value)) return { kind: "place", path: [KINDS.get(value), "prototype"] };
    if (typeof value !== "object" || types.isProxy(value)) return LOST;
    const prototype = Object.getPrototypeOf(value);
    const kind = prototype === null ? "Object" : KINDS.get(prototype);
    if (kind === undefined || types.isModuleNamespaceObject(value)) return LOST;
    const record = this.describeContent(value, kind);
    if (record.kind === "view") return record;
    if (prototype === null) record.prototype = null;
    record.properties = [];
    for (const key of Reflect.ownKeys(value)) {
      const member = Object.getOwnPropertyDescriptor(value, key);
      if (!("value" in member)) return LOST;
      record.properties.push([this.refer(key), flagsOf(member), this.refer(member.value)]);
    }
    if (!Object.isExtensible(value)) record.lock = "preventExtensions";
    return record;
  }

  /** Objects that are met on the way join the end of `ids`, so no depth is too great. */
  *lines() {
    const own = [...variables()].filter(
      ([name, , value]) => !given.has(name) || given.get(name) !== value,
    );
    yield {
      cwd: workingFolder(),
      env: Object.entries(process.env),
      variables: own.map(([name, kind, value]) => [name, kind, this.refer(value)]),
    };
    for (const value of this.ids.keys()) {
      try {
        yield this.describe(value);
      } catch {
        yield LOST;
      }
    }
  }
}

export function pack(path) {
  fs.writeFileSync(path, "");
  let text = "";
  for (const line of new Packing().lines()) {
    text += `${JSON.stringify(line)}\n`;
    if (text.length < FLUSH_AT) continue;
    fs.appendFileSync(path, text);
    text = "";
  }
  fs.appendFileSync(path, text);
  return [];
}
