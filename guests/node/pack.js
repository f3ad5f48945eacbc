// Writes the variables for ../javascript/runtime/unpack.js, which describes the format. Node does not
// tell what a function has captured or an instance keeps private, so only plain data goes.
import fs from "node:fs";
import { types } from "node:util";
import { Encoder, flagsOf, LOST } from "../javascript/runtime/pack_encoder.js";
import { variables } from "./variables.js";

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

function workingFolder() {
  try {
    return process.cwd();
  } catch {
    return "/workspace"; // It has been removed.
  }
}

class Packing extends Encoder {
  describeContent(object, kind) {
    if (kind === "Object" || kind === "Array") return { kind };
    if (kind === "Map") return { kind, items: this.referAll([...object].flat()) };
    if (kind === "Set") return { kind, items: this.referAll(object) };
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

  describeData(value) {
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

  describe(value) {
    try {
      return this.describeData(value);
    } catch {
      return LOST;
    }
  }
}

export function pack(path) {
  const own = [...variables()].filter(
    ([name, , value]) => !given.has(name) || given.get(name) !== value,
  );
  const header = { cwd: workingFolder(), env: process.env, variables: own };
  fs.writeFileSync(path, "");
  new Packing().encode(header, (text) => fs.appendFileSync(path, text));
  return [];
}
