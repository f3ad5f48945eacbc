// Shows any value as Node's `util.inspect` does.
import { checkOptions, isError, stackText, userFrames } from "./errors.js";
import { layOut } from "./inspect_layout.js";
import { native } from "./native.js";

export const CUSTOM = Symbol.for("nodejs.util.inspect.custom");

const DEFAULTS = {
  depth: 2,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  showHidden: false,
  colors: false,
};
const ESCAPES = { "\n": "n", "\t": "t", "\r": "r", "\b": "b", "\f": "f", "\\": "\\" };
const COLORS = { number: 33, bigint: 33, boolean: 33, string: 32, symbol: 32, undefined: 90 };
const BOXES = { Number, String, Boolean, BigInt, Symbol };

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function quote(text) {
  const mark = ["'", '"', "`"].find((candidate) => !text.includes(candidate)) ?? "'";
  const escaped = text.replace(/[\p{Cc}\p{Cs}\\']/gu, (character) => {
    if (character === "'") return mark === "'" ? "\\'" : character;
    if (character in ESCAPES) return `\\${ESCAPES[character]}`;
    const hex = character.charCodeAt(0).toString(16).toUpperCase();
    return hex.length > 2 ? `\\u${hex.toLowerCase()}` : `\\x${hex.padStart(2, "0")}`;
  });
  return mark + escaped + mark;
}

export function showNumber(number) {
  if (typeof number === "bigint") return `${number}n`;
  return Object.is(number, -0) ? "-0" : String(number);
}

function showKey(key) {
  if (typeof key === "symbol") return `[${key.toString()}]`;
  if (key === "__proto__") return "['__proto__']";
  return /^[A-Za-z_]\w*$/.test(key) ? key : quote(key);
}

function constructorName(object) {
  for (let link = object; link !== null; link = Object.getPrototypeOf(link)) {
    const type = Object.getOwnPropertyDescriptor(link, "constructor")?.value;
    if (typeof type === "function" && type.name && link !== object) return String(type.name);
  }
  return Object.getPrototypeOf(object) === null ? null : "Object";
}

function functionLabel(value) {
  if (/^class\b/.test(Function.prototype.toString.call(value))) {
    const parent = Object.getPrototypeOf(value)?.name;
    return `[class ${value.name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
  }
  const type = value[Symbol.toStringTag] ?? "Function";
  return value.name ? `[${type}: ${value.name}]` : `[${type} (anonymous)]`;
}

class Inspection {
  ancestors = [];
  circular = new Map();
  indent = 0;
  // How deep the object lies whose entries were most recently begun.
  latestLevel = 0;

  constructor(options) {
    this.options = options;
  }

  show(value) {
    if (value === null) return "null";
    if (typeof value === "object" || typeof value === "function") return this.showObject(value);
    const text = this.showPrimitive(value);
    return this.options.colors ? `\x1b[${COLORS[typeof value]}m${text}\x1b[39m` : text;
  }

  showInside(value) {
    this.indent += 2;
    const text = this.show(value);
    this.indent -= 2;
    return text;
  }

  showPrimitive(value) {
    if (typeof value === "number" || typeof value === "bigint") return showNumber(value);
    if (typeof value !== "string") return String(value);
    const hidden = value.length - this.options.maxStringLength;
    const text = hidden > 0 ? value.slice(0, -hidden) : value;
    const long = text.length > 16 && text.length > this.options.breakLength - this.indent - 4;
    const lines = long ? text.split(/(?<=\n)/) : [text];
    const shown = lines.map(quote).join(` +\n${" ".repeat(this.indent + 2)}`);
    return hidden > 0 ? `${shown}... ${plural(hidden, "more character")}` : shown;
  }

  showObject(object) {
    const level = this.ancestors.length;
    if (this.ancestors.includes(object)) {
      if (!this.circular.has(object)) this.circular.set(object, this.circular.size + 1);
      return `[Circular *${this.circular.get(object)}]`;
    }
    if (typeof object[CUSTOM] === "function" && object.constructor?.prototype !== object) {
      const depth = this.options.depth - level;
      const shown = object[CUSTOM](depth, { ...this.options, depth }, inspect);
      if (typeof shown === "string") return this.indented(shown);
      if (shown !== object) return this.show(shown);
    }
    const name = constructorName(object);
    const form = this.formOf(object, name);
    const keys = form.keys ?? this.keysOf(object);
    const [open, close] = form.isList ? "[]" : "{}";
    if (keys.length === 0 && !form.size) {
      return form.standsAlone ? form.label : `${form.label} ${open}${close}`.trimStart();
    }
    if (level > this.options.depth) return `[${name ?? "Object: null prototype"}]`;

    this.ancestors.push(object);
    this.latestLevel = level;
    const items = form.items?.() ?? [];
    const properties = keys.map((key) => this.showProperty(object, key));
    this.ancestors.pop();
    if (this.options.sorted) properties.sort();
    const reference = this.circular.has(object) ? `<ref *${this.circular.get(object)}> ` : "";
    return layOut([...items, ...properties], {
      open: reference + `${form.label} ${open}`.trimStart(),
      close,
      list: form.isList ? object : undefined,
      hasTail: form.size > this.options.maxArrayLength,
      height: this.latestLevel - level,
      indent: this.indent,
      options: this.options,
    });
  }

  indented(text) {
    return text.replaceAll("\n", `\n${" ".repeat(this.indent)}`);
  }

  keysOf(object) {
    if (this.options.showHidden) return Reflect.ownKeys(object);
    const symbols = Object.getOwnPropertySymbols(object);
    const visible = (symbol) => Object.prototype.propertyIsEnumerable.call(object, symbol);
    return [...Object.keys(object), ...symbols.filter(visible)];
  }

  /** What stands before an object's braces, and what stands inside them beside its properties. */
  formOf(object, name) {
    const kind = native.classOf(object);
    const titled = (size) => (name === null ? `[${kind}${size}: null prototype]` : name + size);
    const alone = (label, keys) => ({ label, keys, standsAlone: true });
    if (typeof object === "function") return alone(functionLabel(object));
    if (Array.isArray(object) || (ArrayBuffer.isView(object) && kind !== "DataView")) {
      return this.listForm(object, name === "Array" ? "" : titled(`(${object.length})`));
    }
    if (isError(object)) return this.errorForm(object);
    switch (kind) {
      case "Map":
      case "Set": {
        const pair = ([key, value]) => `${this.showInside(key)} => ${this.showInside(value)}`;
        const show = kind === "Map" ? pair : (value) => this.showInside(value);
        const items = () => this.firstItems(object, object.size, show);
        return { label: titled(`(${object.size})`), size: object.size, items };
      }
      case "Date":
        return alone(Number.isNaN(object.getTime()) ? "Invalid Date" : object.toISOString());
      case "RegExp":
        return alone(String(object));
      case "WeakMap":
      case "WeakSet":
        return { label: name, size: 1, items: () => ["<items unknown>"] };
      case "Promise":
        return { label: name, size: 1, items: () => [this.showSettlement(object)] };
      case "ArrayBuffer": {
        const contents = `[Uint8Contents]: <${showBytes(new Uint8Array(object))}>`;
        return {
          label: name,
          size: 1,
          items: () => [contents, `byteLength: ${object.byteLength}`],
        };
      }
    }
    if (Object.hasOwn(BOXES, kind)) {
      const primitive = this.showPrimitive(BOXES[kind].prototype.valueOf.call(object));
      return alone(`[${kind}: ${primitive}]`, this.namedKeysOf(object));
    }
    const tag = object[Symbol.toStringTag];
    if (typeof tag === "string" && tag !== name) return { label: `${titled("")} [${tag}]` };
    return { label: name === "Object" ? "" : titled("") };
  }

  namedKeysOf(object) {
    // Listing a long array's keys would cost more than all the rest.
    if (object.length > 10000) return [];
    return this.keysOf(object).filter((key) => typeof key !== "string" || !/^\d+$/.test(key));
  }

  listForm(list, label) {
    const items = () => {
      const shown = [];
      let index = 0;
      while (index < list.length && shown.length < this.options.maxArrayLength) {
        const start = index;
        if (!(index in list))
          index = Number(Object.keys(list).find((key) => key > start) ?? list.length);
        if (index > start) shown.push(`<${plural(index - start, "empty item")}>`);
        else shown.push(this.showInside(list[index++]));
      }
      if (index < list.length) shown.push(`... ${plural(list.length - index, "more item")}`);
      return shown;
    };
    return { label, isList: true, size: list.length, items, keys: this.namedKeysOf(list) };
  }

  errorForm(error) {
    const frames = userFrames(error.stack);
    const text = stackText(error, frames);
    const keys = this.keysOf(error).filter((key) => !["name", "message", "stack"].includes(key));
    const hidden = ["cause", "errors"].filter((k) => Object.hasOwn(error, k) && !keys.includes(k));
    const label = this.indented(frames.length > 0 ? text : `[${text}]`);
    return { label, standsAlone: true, keys: [...keys, ...hidden] };
  }

  firstItems(iterable, size, show) {
    const shown = [];
    for (const item of iterable) {
      if (shown.length >= this.options.maxArrayLength) {
        return [...shown, `... ${plural(size - shown.length, "more item")}`];
      }
      shown.push(show(item));
    }
    return shown;
  }

  showSettlement(promise) {
    const state = native.promiseState(promise);
    if (state === "pending") return "<pending>";
    const result = this.showInside(native.promiseResult(promise));
    return state === "rejected" ? `<rejected> ${result}` : result;
  }

  showProperty(object, key) {
    const { value, get, set, enumerable } = Object.getOwnPropertyDescriptor(object, key) ?? {};
    const name = enumerable || typeof key === "symbol" ? showKey(key) : `[${key}]`;
    if (!get && !set) return `${name}: ${this.showInside(value)}`;
    return `${name}: [${[get && "Getter", set && "Setter"].filter(Boolean).join("/")}]`;
  }
}

export function showBytes(bytes) {
  const shown = bytes.subarray(0, 50).toHex().replace(/..\B/g, "$& ");
  return bytes.length > 50 ? `${shown} ... ${plural(bytes.length - 50, "more byte")}` : shown;
}

export function inspect(value, options, legacyDepth, legacyColors) {
  if (typeof options !== "object" || options === null) {
    return inspect(value, { showHidden: options, depth: legacyDepth, colors: legacyColors });
  }
  checkOptions("inspect", options, Object.keys(DEFAULTS));
  const settings = { ...DEFAULTS };
  for (const [name, setting] of Object.entries(options)) {
    if (setting === undefined) continue;
    settings[name] = setting ?? (typeof DEFAULTS[name] === "number" && Infinity);
  }
  return new Inspection(settings).show(value);
}
inspect.custom = CUSTOM;
