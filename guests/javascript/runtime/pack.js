// Writes the variables to a file, for unpack.js, which describes the format. It calls none of the
// user's getters, and writes a "lost" record for whatever could not be made again exactly.
import { currentPlaces, isObjectOrFunction, patches, variables } from "./built_in_places.js";
import { EventEmitter } from "./events.js";
import { operations } from "./fs_sync.js";
import { native } from "./native.js";
import { classOwning, describeCode, isClass, isWrittenIn } from "./pack_code.js";
import { Encoder, flagsOf, LOST } from "./pack_encoder.js";
import { process } from "./process.js";
import { WRITTEN } from "./unpack.js";
import { URL } from "./url.js";

const VIEW = /.Array$|^DataView$/;

function describeSymbol(symbol) {
  const { description } = symbol;
  if (Symbol.keyFor(symbol) !== undefined) return { kind: "symbol", shared: description };
  const name = description?.replace(/^Symbol\./, "");
  return Symbol[name] === symbol
    ? { kind: "place", path: ["Symbol", name] }
    : { kind: "symbol", description };
}

function lockOf(object) {
  if (Object.isFrozen(object)) return "freeze";
  return Object.isSealed(object) ? "seal" : "preventExtensions";
}

class Packing extends Encoder {
  places = currentPlaces();

  /** Most built-in classes keep state where no property shows it. */
  isOrdinary(object) {
    let base = Object.getPrototypeOf(object);
    while (base !== null && !this.places.has(base)) {
      if (native.isProxy(base)) return false;
      base = Object.getPrototypeOf(base);
    }
    if (base === null || base === Object.prototype || this.places.get(base).own) return true;
    if (base === EventEmitter.prototype) return base.eventNames.call(object).length === 0;
    return base === Error.prototype || base instanceof Error;
  }

  /** What an object holds beside its properties, or undefined. */
  describeContent(object, kind) {
    switch (kind) {
      case "Object":
        return this.isOrdinary(object) ? { kind } : undefined;
      case "Array":
        return native.hasOnlyElements(object)
          ? { kind, items: this.referAll(Array.prototype.values.call(object)) }
          : { kind, items: [] };
      case "Map":
        return { kind, items: this.referAll([...Map.prototype.entries.call(object)].flat()) };
      case "Set":
        return { kind, items: this.referAll(Set.prototype.values.call(object)) };
      case "Date":
        return { kind, value: this.refer(Date.prototype.getTime.call(object)) };
      case "RegExp":
        return { kind, source: object.source, flags: object.flags };
      case "Error":
        return { kind, stack: this.refer(object.stack) };
      case "ArrayBuffer":
        if (object.resizable || object.detached) return undefined;
        return { kind, bytes: new Uint8Array(object).toBase64() };
      case "Boolean":
      case "Number":
      case "BigInt":
        return { kind: "boxed", value: this.refer(object.valueOf()) };
      default: {
        if (!VIEW.test(kind)) return undefined;
        const length = kind === "DataView" ? object.byteLength : object.length;
        const { buffer, byteOffset } = object;
        return { kind: "view", type: kind, buffer: this.refer(buffer), byteOffset, length };
      }
    }
  }

  /** `type` is the class that `object` is, or is the prototype of. */
  properties(object, type) {
    const found = [];
    if (native.hasOnlyElements(object)) return found;
    for (const key of Reflect.ownKeys(object)) {
      if (key === "prototype" && native.classOf(object).includes("Generator")) continue;
      const member = Object.getOwnPropertyDescriptor(object, key);
      const isData = "value" in member;
      const flags = flagsOf(member);
      const isWritten =
        type !== undefined &&
        (isData ? [member.value] : [member.get, member.set].filter(Boolean)).every((part) =>
          isWrittenIn(type, key, part),
        );
      if (isWritten) found.push([this.refer(key), flags | WRITTEN]);
      else if (isData) found.push([this.refer(key), flags, this.refer(member.value)]);
      else found.push([this.refer(key), flags, this.refer(member.get), this.refer(member.set)]);
    }
    return found;
  }

  describe(value) {
    if (!isObjectOrFunction(value)) return describeSymbol(value);
    if (this.places.has(value)) return { kind: "place", ...this.places.get(value) };
    if (native.isProxy(value)) return LOST;
    if (Object.getPrototypeOf(value) === URL.prototype) {
      return native.privateNames(value).length > 0 ? { kind: "URL", href: value.href } : LOST;
    }
    const isCode = typeof value === "function";
    const type = isCode ? (isClass(value) ? value : undefined) : classOwning(value);
    // Only a constructor can give an object private fields, and none may run again.
    if (native.privateNames(value).some((name) => !type || name !== "<brand>")) return LOST;
    let record;
    if (isCode) record = describeCode(value);
    else if (type) record = { kind: "prototype", of: this.refer(type) };
    else record = this.describeContent(value, native.classOf(value));
    if (record === undefined) return LOST;
    if (record.kind !== "function") record.prototype = this.refer(Object.getPrototypeOf(value));
    record.properties = this.properties(value, type);
    if (!Object.isExtensible(value)) record.lock = lockOf(value);
    return record;
  }
}

/** Returns the names of what it left out. Unpacking names the variables that reach a lost record. */
export function pack(path) {
  const file = operations.open(path, "w");
  try {
    const header = { cwd: process.cwd(), env: process.env, variables: variables() };
    new Packing().encode(header, (text) => operations.writeFile(file, text));
  } finally {
    operations.close(file);
  }
  return [...patches()];
}
