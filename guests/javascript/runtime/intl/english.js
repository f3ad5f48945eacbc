// The parts of Intl that need a language's words, for English.
import { NumberFormat } from "./number_format.js";
import { chooseLocale, ENGLISH, readOptions } from "./options.js";

const ORDINALS = { 1: "one", 2: "two", 3: "few" };
const UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];

/** Gives the options of `Intl[name]`; each rule's first value is its default. */
function resolve(name, locales, given, rules) {
  const defaults = Object.entries(rules).map(([option, [first]]) => [option, first]);
  return {
    locale: chooseLocale(`Intl.${name}`, locales, ENGLISH),
    ...Object.fromEntries(defaults),
    ...readOptions(`Intl.${name}`, given, rules),
  };
}

export class PluralRules {
  #options;

  constructor(locales, given) {
    this.#options = resolve("PluralRules", locales, given, { type: ["cardinal", "ordinal"] });
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  select(value) {
    const size = Math.abs(value);
    if (this.#options.type === "cardinal") return size === 1 ? "one" : "other";
    return (Math.floor(size / 10) % 10 !== 1 && ORDINALS[size % 10]) || "other";
  }
}

export class ListFormat {
  #options;

  constructor(locales, given) {
    const rules = { type: ["conjunction", "disjunction"], style: ["long"] };
    this.#options = resolve("ListFormat", locales, given, rules);
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  format(list = []) {
    const items = [...list];
    if (items.some((item) => typeof item !== "string")) {
      throw new TypeError("Intl.ListFormat takes only strings");
    }
    if (items.length < 2) return items.join("");
    const comma = items.length > 2 && this.#options.locale === "en-US" ? "," : "";
    const word = this.#options.type === "conjunction" ? "and" : "or";
    return `${items.slice(0, -1).join(", ")}${comma} ${word} ${items.at(-1)}`;
  }
}

function phraseFor(amount, unit) {
  if (unit === "day") return { "-1": "yesterday", 0: "today", 1: "tomorrow" }[amount];
  if (unit === "second") return amount === 0 ? "now" : undefined;
  const words = ["hour", "minute"].includes(unit)
    ? { 0: "this" }
    : { "-1": "last", 0: "this", 1: "next" };
  return words[amount] && `${words[amount]} ${unit}`;
}

export class RelativeTimeFormat {
  #options;

  constructor(locales, given) {
    const rules = { style: ["long"], numeric: ["always", "auto"] };
    this.#options = resolve("RelativeTimeFormat", locales, given, rules);
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  format(value, units) {
    const [amount, unit] = [Number(value), String(units).replace(/s$/, "")];
    if (!Number.isFinite(amount)) throw new RangeError(`Invalid amount of time: ${value}`);
    if (!UNITS.includes(unit)) throw new RangeError(`Invalid unit of time: ${units}`);
    const phrase = this.#options.numeric === "auto" && phraseFor(amount, unit);
    if (phrase) return phrase;
    const size = new NumberFormat(this.#options.locale).format(Math.abs(amount));
    const span = `${size} ${unit}${size === "1" ? "" : "s"}`;
    return amount < 0 || Object.is(amount, -0) ? `${span} ago` : `in ${span}`;
  }
}
