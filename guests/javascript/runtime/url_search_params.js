// URLSearchParams.
import { CUSTOM, inspect } from "./inspect.js";
import { ESCAPED, percentDecode, percentEncode } from "./url_text.js";

const text = (value) => String(value).toWellFormed();

function parse(query) {
  const fields = query.split("&").filter(Boolean);
  return fields.map((field) => {
    const [name, ...value] = field.replaceAll("+", " ").split("=");
    return [percentDecode(name), percentDecode(value.join("="))];
  });
}

function pairOf(entry) {
  const pair = typeof entry === "string" ? [] : [...entry];
  if (pair.length !== 2) throw new TypeError("Each query pair must be a [name, value] tuple");
  return pair.map(text);
}

/** Gives `params` a URL's query, and calls `onChange` with the new query after each change. */
export let attach;

export class URLSearchParams {
  #pairs;
  #onChange;

  static {
    attach = (params, query, onChange) => {
      params.#pairs = parse(query);
      params.#onChange = onChange;
    };
  }

  constructor(init = "") {
    if (typeof init !== "object" || init === null)
      this.#pairs = parse(text(init).replace(/^\?/, ""));
    else this.#pairs = Array.from(Symbol.iterator in init ? init : Object.entries(init), pairOf);
  }

  #update(pairs) {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }

  #matcher(name, value) {
    return (pair) => pair[0] === text(name) && (value === undefined || pair[1] === text(value));
  }

  get size() {
    return this.#pairs.length;
  }

  get(name) {
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }

  getAll(name) {
    return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value);
  }

  has(name, value) {
    return this.#pairs.some(this.#matcher(name, value));
  }

  append(name, value) {
    this.#pairs.push(pairOf([name, value]));
    this.#update(this.#pairs);
  }

  delete(name, value) {
    const matches = this.#matcher(name, value);
    this.#update(this.#pairs.filter((pair) => !matches(pair)));
  }

  set(name, value) {
    const matches = this.#matcher(name);
    const first = this.#pairs.findIndex(matches);
    const others = this.#pairs.filter((pair) => !matches(pair));
    this.#update(others.toSpliced(first < 0 ? others.length : first, 0, pairOf([name, value])));
  }

  sort() {
    this.#update(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : Number(a > b))));
  }

  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  entries() {
    return this.#pairs.values().map((pair) => [...pair]);
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    const encode = (part) => percentEncode(part, ESCAPED.form).replaceAll(" ", "+");
    return this.#pairs.map((pair) => pair.map(encode).join("=")).join("&");
  }

  [CUSTOM]() {
    const pairs = this.#pairs.map((pair) => pair.map((part) => inspect(part)).join(" => "));
    return `URLSearchParams {${pairs.length > 0 ? ` ${pairs.join(", ")} ` : ""}}`;
  }
}
