// Intl.NumberFormat.
import { magnitudeOf, order, ROUNDING_MODES, rounded, shifted, split } from "./decimal.js";
import { CURRENCY_DIGITS, NUMBER_LOCALES } from "./number_data.js";
import { between, chooseLocale, joinParts, readOptions, unsupported } from "./options.js";

const NAME = "Intl.NumberFormat";
const RULES = {
  style: ["decimal", "percent", "currency"],
  currency(code) {
    if (/^[a-z]{3}$/i.test(code)) return String(code).toUpperCase();
    throw new RangeError(`Invalid currency code: ${code}`);
  },
  currencyDisplay: ["symbol", "code"],
  currencySign: ["standard", "accounting"],
  notation: ["standard", "compact", "scientific", "engineering"],
  compactDisplay: ["short", "long"],
  signDisplay: ["auto", "always", "exceptZero", "negative", "never"],
  useGrouping: [true, false, "auto", "always", "min2"],
  minimumIntegerDigits: between(1, 21),
  minimumFractionDigits: between(0, 100),
  maximumFractionDigits: between(0, 100),
  minimumSignificantDigits: between(1, 21),
  maximumSignificantDigits: between(1, 21),
  roundingMode: Object.keys(ROUNDING_MODES),
  trailingZeroDisplay: ["auto", "stripIfInteger"],
  numberingSystem: ["latn"],
};
const DEFAULTS = {
  numberingSystem: "latn",
  style: "decimal",
  notation: "standard",
  signDisplay: "auto",
  minimumIntegerDigits: 1,
  roundingMode: "halfExpand",
};
const COMPACT = {
  short: ["K", "M", "B", "T"],
  long: ["thousand", "million", "billion", "trillion"],
};
const COMPACT_LOCALES = ["en-US", "en-CA"];
const DECIMAL_TEXT = /^[+-]?(\d+\.?\d*|\.\d+)$/;

const part = (type, value) => ({ type, value });

function defaultFractionDigits({ style, currency }) {
  if (style !== "currency") return [0, style === "percent" ? 0 : 3];
  const digits = [0, 3].find((count) => CURRENCY_DIGITS[count].includes(currency)) ?? 2;
  return [digits, digits];
}

/** Sets the bounds of either significant or fraction digits; compact notation may need neither. */
function resolveDigits(options) {
  let kind = "Fraction";
  let [low, high] = defaultFractionDigits(options);
  if (options.minimumSignificantDigits || options.maximumSignificantDigits) {
    [kind, low, high] = ["Significant", 1, 21];
  }
  const [minimum, maximum] = [`minimum${kind}Digits`, `maximum${kind}Digits`];
  if (options.notation === "compact" && !(minimum in options || maximum in options)) return;
  options[minimum] ??= Math.min(low, options[maximum] ?? low);
  options[maximum] ??= Math.max(high, options[minimum]);
  if (options[minimum] > options[maximum])
    throw new RangeError(`${maximum} value is out of range.`);
}

export class NumberFormat {
  #options;
  #data;

  constructor(locales, given) {
    const locale = chooseLocale(NAME, locales);
    const options = { locale, ...DEFAULTS, ...readOptions(NAME, given, RULES) };
    if (options.style === "currency" && options.currency === undefined) {
      throw new TypeError("Currency code is required with currency style.");
    }
    if (options.notation === "compact" && !COMPACT_LOCALES.includes(locale)) {
      throw unsupported("Compact notation", locale);
    }
    options.useGrouping ??= options.notation === "compact" ? "min2" : "auto";
    resolveDigits(options);
    this.#options = options;
    this.#data = { ...NUMBER_LOCALES["en-US"], ...NUMBER_LOCALES[locale] };
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  get format() {
    return (value) => joinParts(this.formatToParts(value));
  }

  formatToParts(value) {
    const exact =
      typeof value === "bigint" || (typeof value === "string" && DECIMAL_TEXT.test(value));
    const number = Number(value);
    const negative = number < 0 || Object.is(number, -0);
    if (!exact && !Number.isFinite(number)) {
      const body = Number.isNaN(number) ? part("nan", "NaN") : part("infinity", "∞");
      return this.#signed(this.#styled([body]), negative, Number.isNaN(number));
    }
    const percent = this.#options.style === "percent";
    const whole = shifted(magnitudeOf(String(exact ? value : number)), percent ? 2 : 0);
    // Rounding can carry into the next power: 999,999 is 1M, not 1000K.
    const roundedAt = (power) => this.#round(shifted(whole, -power), negative);
    const first = this.#powerFor(whole);
    const power = this.#powerFor(shifted(roundedAt(first), first));
    const shown = roundedAt(power);
    const body = [...this.#digits(shown), ...this.#powerParts(power)];
    return this.#signed(this.#styled(body), negative, shown.digits === 0n);
  }

  #powerFor(magnitude) {
    const { notation } = this.#options;
    if (notation === "standard" || magnitude.digits === 0n) return 0;
    if (notation === "scientific") return order(magnitude);
    const power = 3 * Math.floor(order(magnitude) / 3);
    return notation === "compact" ? Math.min(Math.max(power, 0), 12) : power;
  }

  #powerParts(power) {
    const { notation, compactDisplay = "short" } = this.#options;
    if (notation === "standard" || (notation === "compact" && power === 0)) return [];
    if (notation === "compact") {
      const name = part("compact", COMPACT[compactDisplay][power / 3 - 1]);
      return compactDisplay === "long" ? [part("literal", " "), name] : [name];
    }
    return [
      part("exponentSeparator", this.#data.exponent),
      ...(power < 0 ? [part("exponentMinusSign", this.#data.minus)] : []),
      part("exponentInteger", String(Math.abs(power))),
    ];
  }

  #round(magnitude, negative) {
    const { maximumSignificantDigits, maximumFractionDigits, roundingMode } = this.#options;
    // Compact notation's own rule: whole numbers, but at least two digits.
    let place = Math.min(order(magnitude) - 1, 0);
    if (maximumFractionDigits !== undefined) place = -maximumFractionDigits;
    if (maximumSignificantDigits) place = order(magnitude) + 1 - maximumSignificantDigits;
    return rounded(magnitude, place, roundingMode, negative);
  }

  #digits(magnitude) {
    const options = this.#options;
    const [whole, exactFraction] = split(magnitude);
    const minimum = options.minimumSignificantDigits
      ? options.minimumSignificantDigits - 1 - order(magnitude)
      : options.minimumFractionDigits;
    const strip = options.trailingZeroDisplay === "stripIfInteger" && exactFraction === "";
    const fraction = strip ? "" : exactFraction.padEnd(minimum, "0");
    const parts = this.#grouped(whole.padStart(options.minimumIntegerDigits, "0"));
    if (fraction === "") return parts;
    return [...parts, part("decimal", this.#data.decimal), part("fraction", fraction)];
  }

  #grouped(digits) {
    const { groupsFrom, upperGroupSize, group } = this.#data;
    const from = { auto: groupsFrom, min2: 5, false: Infinity }[this.#options.useGrouping] ?? 4;
    const parts = [];
    let end = digits.length;
    for (let size = 3; digits.length >= from && end > size; size = upperGroupSize) {
      parts.push(part("integer", digits.slice(end - size, end)), part("group", group));
      end -= size;
    }
    return [part("integer", digits.slice(0, end)), ...parts.reverse()];
  }

  #styled(body) {
    const { style, currency, currencyDisplay } = this.#options;
    if (style === "decimal") return body;
    const known = this.#data.symbols.split(" ").find((entry) => entry.startsWith(`${currency}=`));
    const symbol = currencyDisplay === "code" ? currency : (known?.slice(4) ?? currency);
    // Letters are kept apart from digits: "CHF 1.00", but "$1.00".
    const apart = /\p{L}$/u.test(symbol) && body[0].type === "integer";
    const pattern = apart ? this.#data[style].replace("¤#", "¤\u00a0#") : this.#data[style];
    const fields = { "#": body, "¤": part("currency", symbol), "%": part("percentSign", "%") };
    return [...pattern].flatMap((character) => fields[character] ?? part("literal", character));
  }

  #signed(parts, negative, zero) {
    const { signDisplay, style, currencySign } = this.#options;
    const shown = {
      auto: negative,
      always: true,
      exceptZero: !zero,
      negative: negative && !zero,
      never: false,
    };
    if (!shown[signDisplay]) return parts;
    if (!negative) return [part("plusSign", "+"), ...parts];
    if (style === "currency" && currencySign === "accounting" && this.#data.parentheses) {
      return [part("literal", "("), ...parts, part("literal", ")")];
    }
    return [part("minusSign", this.#data.minus), ...parts];
  }
}
