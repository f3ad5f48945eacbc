// Makes the variables again that pack.js wrote, in QuickJS or in Node.
//
// The file has one JSON value a line: {cwd, env, variables: [[name, kind, reference]]}, and then a
// record for each object and symbol. A reference is a string, number, boolean or null as it is, []
// for undefined, ["number", text], ["bigint", hexadecimal] or [the record's index]. A property is
// [key, flags, value] or [key, flags, getter, setter].
import { native } from "./native.js";

export const WRITABLE = 1;
export const ENUMERABLE = 2;
export const CONFIGURABLE = 4;
export const ACCESSOR = 8;
// The class's source gives the property its value.
export const WRITTEN = 16;

const CODE_NAME = /^(?:async\s+)?function[\s*]+([^\s(]+)/;

function parseBigInt(text) {
  return text.startsWith("-") ? -BigInt(`0x${text.slice(1)}`) : BigInt(`0x${text}`);
}

class Unpacking {
  // By record. Places, symbols and classes are made once; the rest anew in each round.
  lasting = new Map();
  made = new Map();
  unfilled = [];
  rehearsing = false;

  constructor(host, records, variables) {
    this.host = host;
    this.records = records;
    this.variables = variables;
  }

  /** Before any variable can hide a global. A place that this interpreter lacks is lost. */
  async findPlaces() {
    for (const record of this.records.filter(({ kind }) => kind === "place")) {
      try {
        let value = record.module ? await this.host.importBinding(record.module) : globalThis;
        for (const key of record.path) value = value[key];
        if (value !== undefined) this.lasting.set(record, value);
      } catch {
        record.kind = "lost";
      }
    }
    for (const record of this.records.filter(({ kind }) => kind === "view")) {
      record.View = globalThis[record.type];
    }
    this.URL = globalThis.URL;
  }

  evaluate({ source, line, strict }, before, after) {
    const start = `${strict ? '"use strict";' : ""}${"\n".repeat(line - 1)}`;
    return this.host.evaluate(`${start}${before}${source}${after}`);
  }

  makeFunction(record) {
    // As an expression it would call itself even after its variable was given another function.
    const name = CODE_NAME.exec(record.source)?.[1];
    const isDeclared = ([variable, kind, reference]) =>
      variable === name && kind === "var" && this.records[reference?.[0]] === record;
    if (this.variables.some(isDeclared)) return this.evaluate(record, "", `;${name}`);
    try {
      return this.evaluate(record, "(", "\n)");
    } catch {
      const holder = this.evaluate(record, "({", "\n})");
      const { value, get, set } = Object.getOwnPropertyDescriptor(
        holder,
        Reflect.ownKeys(holder)[0],
      );
      return value ?? get ?? set;
    }
  }

  keep(record, value) {
    this.lasting.set(record, value);
    return value;
  }

  /** The object without its members, which may refer back to it. */
  shellOf(record) {
    if (this.lasting.has(record)) return this.lasting.get(record);
    switch (record.kind) {
      case "symbol": {
        const { shared, description } = record;
        return this.keep(record, shared === undefined ? Symbol(description) : Symbol.for(shared));
      }
      case "class":
        return this.keep(record, this.evaluate(record, "(", ")"));
      case "function":
        return this.makeFunction(record);
      case "prototype":
        return this.valueOf(record.of).prototype;
      case "Object":
        return {};
      case "Array":
        return [];
      case "Map":
        return new Map();
      case "Set":
        return new Set();
      case "Date":
        return new Date(this.valueOf(record.value));
      case "RegExp":
        return new RegExp(record.source, record.flags);
      case "Error":
        return Object.assign(new Error(), { stack: this.valueOf(record.stack) });
      case "URL":
        return new this.URL(record.href);
      case "boxed":
        return Object(this.valueOf(record.value));
      case "ArrayBuffer":
        return native.fromBase64(record.bytes).buffer;
      case "view":
        return new record.View(this.valueOf(record.buffer), record.byteOffset, record.length);
      default:
        throw new TypeError("This value cannot be made again");
    }
  }

  valueOf(reference) {
    if (!Array.isArray(reference)) return reference;
    const [first, text] = reference;
    if (first === undefined) return undefined;
    if (first === "number") return Number(text);
    if (first === "bigint") return parseBigInt(text);
    const record = this.records[first];
    if (!this.made.has(record)) {
      this.made.set(record, this.shellOf(record));
      this.unfilled.push(record);
    }
    return this.made.get(record);
  }

  define(object, [keyReference, flags, first, second]) {
    const key = this.valueOf(keyReference);
    const existing = Object.getOwnPropertyDescriptor(object, key);
    if (flags & WRITTEN && !existing) throw new TypeError("The class has other members now");
    const member = {};
    if (!(flags & WRITTEN)) {
      if (flags & ACCESSOR) [member.get, member.set] = [this.valueOf(first), this.valueOf(second)];
      else member.value = this.valueOf(first);
    }
    if (!this.rehearsing) {
      member.enumerable = Boolean(flags & ENUMERABLE);
      member.configurable = Boolean(flags & CONFIGURABLE);
      if (!(flags & ACCESSOR)) member.writable = Boolean(flags & WRITABLE);
    } else if (!existing) {
      member.configurable = true;
      if (!(flags & ACCESSOR)) member.writable = true;
    }
    Object.defineProperty(object, key, member);
  }

  /** Removes what a class's source has brought back after code deleted it. */
  prune(object, { properties }) {
    const kept = new Set(properties.map(([key]) => this.valueOf(key)));
    for (const key of Reflect.ownKeys(object)) if (!kept.has(key)) delete object[key];
  }

  fill(record) {
    const object = this.made.get(record);
    const items = record.items?.map((item) => this.valueOf(item)) ?? [];
    for (let i = 0; i < items.length; i++) {
      if (record.kind === "Map") object.set(items[i], items[++i]);
      else if (record.kind === "Set") object.add(items[i]);
      else object[i] = items[i];
    }
    for (const property of record.properties ?? []) this.define(object, property);
    if (record.kind === "class" || record.kind === "prototype") this.prune(object, record);
    if ("prototype" in record) Object.setPrototypeOf(object, this.valueOf(record.prototype));
    if (record.lock && !this.rehearsing) Object[record.lock](object);
  }

  /** A variable comes whole or not at all. */
  restore([name, kind, reference]) {
    if (kind === null) return false;
    this.unfilled = [];
    let declared = false;
    try {
      const value = this.valueOf(reference);
      // Already now, since a subclass among its members may name it.
      this.host.declare(name, kind, value);
      declared = true;
      for (const record of this.unfilled) this.fill(record);
      return true;
    } catch {
      for (const record of this.unfilled) this.made.delete(record);
      if (declared) this.host.forget(name);
      return false;
    }
  }

  /** Returns those that failed. A class may need a later variable, so they get further tries. */
  restoreAll(variables) {
    this.made.clear();
    for (let waiting = variables; ; ) {
      const failed = waiting.filter((variable) => !this.restore(variable));
      if (failed.length === waiting.length || !this.rehearsing) return failed;
      waiting = failed;
    }
  }

  // Making a class runs its static initialisers, which may read and change other variables. So
  // classes are made among rehearsed variables, and the real ones replace those afterwards.
  run() {
    this.rehearsing = this.records.some(({ kind }) => kind === "class");
    const hopeless = this.rehearsing ? this.restoreAll(this.variables) : [];
    this.rehearsing = false;
    const failed = this.restoreAll(this.variables.filter((one) => !hopeless.includes(one)));
    return [...hopeless, ...failed].map(([name]) => name);
  }
}

/**
 * Resolves to the names that it left behind. `host` has `fs`, `process`, `importBinding(module)`,
 * `evaluate(script)`, `declare(name, kind, value)` and `forget(name)`.
 */
export async function unpack(path, host) {
  const bytes = host.fs.readFileSync(path);
  host.fs.unlinkSync(path);
  const lines = [];
  for (let start = 0; start < bytes.length; ) {
    const end = Uint8Array.prototype.indexOf.call(bytes, 10, start) + 1 || bytes.length;
    lines.push(JSON.parse(native.fromUtf8(bytes.subarray(start, end))));
    start = end;
  }
  const { cwd, env, variables } = lines.shift();
  for (const [name, value] of env) host.process.env[name] = value;
  const unpacking = new Unpacking(host, lines, variables);
  await unpacking.findPlaces();
  const names = unpacking.run();
  try {
    host.process.chdir(cwd);
  } catch {
    names.push("process.cwd()");
  }
  return names;
}
