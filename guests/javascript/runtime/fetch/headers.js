import { invalidArgument } from "../errors.js";
import { CUSTOM, inspect } from "../inspect.js";

export const isToken = (text) => /^[\w!#$%&'*+.^`|~-]+$/.test(text);

function nameOf(given) {
  const name = String(given);
  if (!isToken(name)) throw new TypeError(`${inspect(name)} is an invalid header name`);
  return name.toLowerCase();
}

function textOf(given) {
  const value = String(given).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\0\n\r]/.test(value)) throw new TypeError(`${inspect(value)} is an invalid header value`);
  return value.toWellFormed();
}

export class Headers {
  // Each name, in lower case, with its values.
  #values = new Map();

  constructor(init = {}) {
    if (Object(init) !== init) throw invalidArgument("headers", "an object, or a list of pairs");
    for (const pair of Symbol.iterator in init ? init : Object.entries(init)) {
      if (typeof pair === "string" || pair?.length !== 2) {
        throw new TypeError("Each header must be a pair of a name and a value");
      }
      this.append(...pair);
    }
  }

  append(name, value) {
    const key = nameOf(name);
    this.#values.set(key, [...(this.#values.get(key) ?? []), textOf(value)]);
  }

  set(name, value) {
    this.#values.set(nameOf(name), [textOf(value)]);
  }

  delete(name) {
    this.#values.delete(nameOf(name));
  }

  has(name) {
    return this.#values.has(nameOf(name));
  }

  get(name) {
    const key = nameOf(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie() {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  *entries() {
    for (const name of [...this.#values.keys()].sort()) {
      // Dates in cookies hold commas, so these cannot be joined.
      const values = name === "set-cookie" ? this.getSetCookie() : [this.get(name)];
      for (const value of values) yield [name, value];
    }
  }

  *keys() {
    for (const [name] of this) yield name;
  }

  *values() {
    for (const [, value] of this) yield value;
  }

  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  [CUSTOM]() {
    return `Headers ${inspect(Object.fromEntries(this))}`;
  }
}
