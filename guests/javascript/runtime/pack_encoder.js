// What packing has in common in QuickJS and in Node. unpack.js describes the format.
import { ACCESSOR, CONFIGURABLE, ENUMERABLE, WRITABLE } from "./unpack.js";

const FLUSH_AT = 1 << 18;

export const LOST = { kind: "lost" };

export const flagsOf = (member) =>
  (member.writable ? WRITABLE : 0) |
  (member.enumerable ? ENUMERABLE : 0) |
  (member.configurable ? CONFIGURABLE : 0) |
  ("value" in member ? 0 : ACCESSOR);

/** A subclass adds `describe(value)`, which gives the record of an object or a symbol. */
export class Encoder {
  ids = new Map();

  refer(value) {
    switch (typeof value) {
      case "string":
      case "boolean":
        return value;
      case "number":
        if (Object.is(value, -0)) return ["number", "-0"];
        return Number.isFinite(value) ? value : ["number", String(value)];
      case "bigint":
        return ["bigint", value.toString(16)];
      case "undefined":
        return [];
      default:
        if (value === null) return null;
        if (!this.ids.has(value)) this.ids.set(value, this.ids.size);
        return [this.ids.get(value)];
    }
  }

  referAll(values) {
    const references = [];
    for (const value of values) references.push(this.refer(value));
    return references;
  }

  /** Calls `write` with each part of the file. A variable is [name, kind, value]. */
  encode({ cwd, env, variables }, write) {
    const header = {
      cwd,
      env: Object.entries(env),
      variables: variables.map(([name, kind, value]) => [name, kind, this.refer(value)]),
    };
    let text = `${JSON.stringify(header)}\n`;
    // Objects that are met on the way join the end of `ids`, so no depth is too great.
    for (const value of this.ids.keys()) {
      text += `${JSON.stringify(this.describe(value))}\n`;
      if (text.length < FLUSH_AT) continue;
      write(text);
      text = "";
    }
    write(text);
  }
}
