// The `Intl` object, and the built-in methods that depend on a locale.
import { localZoneName } from "../process.js";
import { COLLATOR_LOCALES, Collator } from "./collator.js";
import { DateTimeFormat } from "./date_format.js";
import { ListFormat, PluralRules, RelativeTimeFormat } from "./english.js";
import { NumberFormat } from "./number_format.js";
import { chooseLocale, ENGLISH, LOCALES, supportedAmong } from "./options.js";

/** The older constructors also work without `new`. */
function expose(Type, available) {
  Type.supportedLocalesOf = (locales) => supportedAmong(available, locales);
  return new Proxy(Type, {
    apply: (_type, _self, [locales, options]) => new Type(locales, options),
  });
}

export const intl = {
  Collator: expose(Collator, COLLATOR_LOCALES),
  DateTimeFormat: expose(DateTimeFormat, LOCALES),
  ListFormat: expose(ListFormat, ENGLISH),
  NumberFormat: expose(NumberFormat, LOCALES),
  PluralRules: expose(PluralRules, ENGLISH),
  RelativeTimeFormat: expose(RelativeTimeFormat, ENGLISH),
};

/** Remembers the last function made, since loops format many values in one way. */
function remembering(make) {
  let lastKey;
  let last;
  return (locales, options) => {
    const plain = locales === undefined && options === undefined;
    const key = localZoneName() + (plain ? "" : JSON.stringify([locales, options]));
    if (key !== lastKey) [last, lastKey] = [make(locales, options), key];
    return last;
  };
}

function dateMethod(wanted) {
  const format = remembering(
    (locales, options) => new DateTimeFormat(locales, options, wanted, wanted).format,
  );
  return function (locales, options) {
    return Number.isNaN(this.getTime()) ? "Invalid Date" : format(locales, options)(this);
  };
}

function caseMethod(name) {
  return function (locales) {
    // None of the supported locales has casing rules of its own.
    chooseLocale("Changing case", locales);
    return String(this)[name]();
  };
}

function replaceMethods(prototype, methods) {
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

export function installLocaleMethods() {
  const formatNumber = remembering((locales, options) => new NumberFormat(locales, options).format);
  const compare = remembering((locales, options) => new Collator(locales, options).compare);
  for (const { prototype } of [Number, BigInt]) {
    replaceMethods(prototype, {
      toLocaleString(locales, options) {
        return formatNumber(locales, options)(this.valueOf());
      },
    });
  }
  for (const { prototype } of [Array, Object.getPrototypeOf(Uint8Array)]) {
    replaceMethods(prototype, {
      toLocaleString(locales, options) {
        return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
      },
    });
  }
  replaceMethods(Date.prototype, {
    toLocaleString: dateMethod(["date", "time"]),
    toLocaleDateString: dateMethod(["date"]),
    toLocaleTimeString: dateMethod(["time"]),
  });
  replaceMethods(String.prototype, {
    toLocaleLowerCase: caseMethod("toLowerCase"),
    toLocaleUpperCase: caseMethod("toUpperCase"),
    localeCompare(other, locales, options) {
      return compare(locales, options)(this, other);
    },
  });
}
