// Choosing a locale and reading options. What cannot be honoured throws.
import { NUMBER_LOCALES } from "./number_data.js";

export const LOCALES = Object.keys(NUMBER_LOCALES);
export const ENGLISH = LOCALES.filter((locale) => locale.startsWith("en-"));

const tagsOf = (locales) => (typeof locales === "string" ? [locales] : Array.from(locales ?? []));

/** A bare language means its first region here: "en" is en-US. */
function match(tag, available) {
  const wanted = tag === "default" ? "en" : String(tag).toLowerCase();
  return available.find((locale) => [locale.toLowerCase(), locale.slice(0, 2)].includes(wanted));
}

export const supportedAmong = (available, locales) =>
  tagsOf(locales).filter((tag) => match(tag, available));

export function chooseLocale(what, locales, available = LOCALES) {
  const tags = tagsOf(locales);
  if (tags.length === 0) return "en-US";
  const [first] = supportedAmong(available, tags);
  if (first !== undefined) return match(first, available);
  throw new RangeError(
    `${what} does not support the locale "${tags.join(", ")}" in this sandbox. ` +
      `Supported: ${available.join(", ")}`,
  );
}

export function unsupported(what, locale) {
  return new RangeError(`${what} is not supported for ${locale} in this sandbox`);
}

export const between = (low, high) => ({ low, high });

function readOption(what, name, value, rule) {
  if (typeof rule === "function") return rule(value);
  if (Array.isArray(rule)) {
    if (rule.includes(value)) return value;
  } else if (value >= rule.low && value <= rule.high) {
    return Math.floor(value);
  }
  const known = Array.isArray(rule) ? rule.join(", ") : `${rule.low} to ${rule.high}`;
  throw new RangeError(
    `${what} does not support ${name}: ${String(value)} in this sandbox. Supported: ${known}`,
  );
}

/** Returns the options that are set. A rule is a list of values, a range or a conversion. */
export function readOptions(what, options, rules) {
  const chosen = {};
  for (const [name, value] of Object.entries(options ?? {})) {
    // Both kinds of matching give the same result on so few locales.
    if (value === undefined || name === "localeMatcher") continue;
    if (!Object.hasOwn(rules, name)) {
      throw new RangeError(
        `${what} does not support the option "${name}" in this sandbox. ` +
          `Supported: ${Object.keys(rules).join(", ")}`,
      );
    }
    chosen[name] = readOption(what, name, value, rules[name]);
  }
  return chosen;
}

export const joinParts = (parts) => parts.map((part) => part.value).join("");
