// Intl.Collator: Unicode's default order for Latin text. Other scripts follow by code point.
import { chooseLocale, ENGLISH, readOptions } from "./options.js";

export const COLLATOR_LOCALES = [...ENGLISH, "de-DE", "fr-FR", "es-ES", "pt-BR"];

const NAME = "Intl.Collator";
const RULES = {
  usage: ["sort"],
  sensitivity: ["base", "accent", "case", "variant"],
  numeric: Boolean,
  ignorePunctuation: Boolean,
  caseFirst: ["upper", "lower", "false"],
};
const PUNCTUATION = "\t\n\v\f\r _-–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%";
const SYMBOLS = "`^°©®+±÷×<=>¬|¦~¤¢$£¥€";
// Acute, grave, breve, circumflex, caron, ring, diaeresis, double acute, tilde, dot, stroke,
// cedilla, ogonek, macron.
const ACCENTS = [
  0x301, 0x300, 0x306, 0x302, 0x30c, 0x30a, 0x308, 0x30b, 0x303, 0x307, 0x338, 0x327, 0x328, 0x304,
];
// Letters that sort as others with an accent, though Unicode does not decompose them.
const EXPANSIONS = {
  ß: "s\u0338s",
  æ: "a\u0338e",
  œ: "o\u0338e",
  ø: "o\u0338",
  ł: "l\u0338",
  đ: "d\u0338",
};
const MAX_CACHED_KEYS = 50000;

const weight = String.fromCharCode;
// Punctuation and symbols weigh less than digits, and digits less than letters.
const WEIGHTS = new Map(
  [...PUNCTUATION, ...SYMBOLS].map((mark, i) => [mark, `\x01${weight(i + 1)}`]),
);

/** Longer numbers weigh more, whatever their first digit. */
function numberWeight(digits) {
  const plain = digits.replace(/^0+\B/, "");
  return `0${weight(plain.length)}${plain}`;
}

export class Collator {
  #options;
  #keys = new Map();

  constructor(locales, given) {
    this.#options = {
      locale: chooseLocale(NAME, locales, COLLATOR_LOCALES),
      usage: "sort",
      sensitivity: "variant",
      ignorePunctuation: false,
      collation: "default",
      numeric: false,
      caseFirst: "false",
      ...readOptions(NAME, given, RULES),
    };
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  get compare() {
    return (left, right) => {
      const a = this.#cachedKey(String(left));
      const b = this.#cachedKey(String(right));
      return a < b ? -1 : Number(a > b);
    };
  }

  // Sorting compares each string many times.
  #cachedKey(text) {
    let key = this.#keys.get(text);
    if (key === undefined) {
      if (this.#keys.size >= MAX_CACHED_KEYS) this.#keys.clear();
      key = this.#key(text);
      if (text.length <= 100) this.#keys.set(text, key);
    }
    return key;
  }

  /** Letters decide first, then accents, then case. */
  #key(text) {
    const { locale, sensitivity, numeric, ignorePunctuation, caseFirst } = this.#options;
    let decomposed = text.normalize("NFD").replace(/[ßæœøłđ]/gi, (letter) => {
      const lower = letter.toLowerCase();
      return letter === lower ? EXPANSIONS[lower] : EXPANSIONS[lower].toUpperCase();
    });
    // In Spanish, ñ is a letter of its own, after n.
    if (locale === "es-ES") decomposed = decomposed.replace(/(n)\u0303/gi, "$1\uffff");
    let [letters, accents, cases] = ["", "", ""];
    for (const unit of numeric ? (decomposed.match(/\d+|./gsu) ?? []) : decomposed) {
      const code = unit.charCodeAt(0);
      if (code >= 0x300 && code < 0x370) {
        accents += weight(ACCENTS.includes(code) ? 2 + ACCENTS.indexOf(code) : code);
      } else if (!ignorePunctuation || !PUNCTUATION.includes(unit)) {
        const lower = unit.toLowerCase();
        const isNumber = numeric && code >= 0x30 && code <= 0x39;
        letters += isNumber ? numberWeight(unit) : (WEIGHTS.get(unit) ?? lower);
        accents += "\x01";
        cases += (unit === lower) === (caseFirst === "upper") ? "2" : "1";
      }
    }
    if (sensitivity === "base" || sensitivity === "case") accents = "";
    if (sensitivity === "base" || sensitivity === "accent") cases = "";
    return `${letters}\0${accents}\0${cases}`;
  }
}
