// Intl.DateTimeFormat, for the Gregorian calendar.
import { native } from "../native.js";
import { localZoneName } from "../process.js";
import { DATE_LOCALES, ENGLISH_ZONE_NAMES, STYLES, WIDTHS } from "./date_data.js";
import { choosePattern } from "./date_pattern.js";
import { NUMBER_LOCALES } from "./number_data.js";
import { between, chooseLocale, ENGLISH, joinParts, readOptions, unsupported } from "./options.js";

const NAME = "Intl.DateTimeFormat";
const DIGITS = ["numeric", "2-digit"];
const RULES = {
  dateStyle: STYLES,
  timeStyle: STYLES,
  weekday: WIDTHS,
  year: DIGITS,
  month: [...DIGITS, ...WIDTHS],
  day: DIGITS,
  hour: DIGITS,
  minute: DIGITS,
  second: DIGITS,
  fractionalSecondDigits: between(1, 3),
  hour12: Boolean,
  hourCycle: ["h11", "h12", "h23", "h24"],
  timeZone: (name) => (/^(etc\/)?(utc|gmt)$/i.test(name) ? "UTC" : String(name)),
  timeZoneName: ["short", "long", "shortOffset", "longOffset"],
  calendar: ["gregory"],
  numberingSystem: ["latn"],
};
const FIELDS = {
  date: ["weekday", "year", "month", "day"],
  time: ["hour", "minute", "second", "fractionalSecondDigits"],
};
const DEFAULT_FIELDS = {
  date: { year: "numeric", month: "numeric", day: "numeric" },
  time: { hour: "numeric", minute: "numeric", second: "numeric" },
};

const pad = (number) => String(number).padStart(2, "0");

/** `shown` is the kinds of field that appear unless the options name some among `wanted`. */
function addDefaults(options, wanted, shown) {
  const has = (kind) => FIELDS[kind].some((field) => field in options);
  if (options.dateStyle || options.timeStyle) {
    if (has("date") || has("time") || options.timeZoneName) {
      throw new TypeError("dateStyle and timeStyle cannot be combined with single fields");
    }
    const stray = ["date", "time"].find(
      (kind) => options[`${kind}Style`] && !wanted.includes(kind),
    );
    if (stray) throw new TypeError(`Invalid option: ${stray}Style`);
  } else if (!wanted.some(has)) {
    Object.assign(options, ...shown.map((kind) => DEFAULT_FIELDS[kind]));
  }
}

export class DateTimeFormat {
  #options;
  #data;
  #pieces;

  /** The last two parameters are for Date's toLocale…String methods. */
  constructor(locales, given, wanted = ["date", "time"], shown = ["date"]) {
    const locale = chooseLocale(NAME, locales);
    const data = { ...DATE_LOCALES["en-US"], ...DATE_LOCALES[locale] };
    const options = { locale, calendar: "gregory", numberingSystem: "latn" };
    Object.assign(options, { timeZone: localZoneName() }, readOptions(NAME, given, RULES));
    native.zoneAt(options.timeZone, 0);
    addDefaults(options, wanted, shown);
    if (options.hour || options.timeStyle) {
      if ("hour12" in options) options.hourCycle = undefined;
      options.hourCycle ??= (options.hour12 ?? data.hour12) ? "h12" : "h23";
      options.hour12 = options.hourCycle.startsWith("h1");
    }
    this.#options = options;
    this.#data = data;
    this.#pieces = choosePattern(options, data).split(/(%.)/).filter(Boolean);
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  get format() {
    return (date) => joinParts(this.formatToParts(date));
  }

  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const zone = native.zoneAt(this.#options.timeZone, time);
    const wall = new Date(time + zone[0] * 1000);
    return this.#pieces.flatMap((piece) => {
      const [type, value] =
        piece[0] === "%" ? this.#field(piece[1], wall, zone) : ["literal", piece];
      const rest = type === "second" ? this.#fractionParts(wall) : [];
      return [{ type, value: String(value) }, ...rest];
    });
  }

  #field(letter, wall, zone) {
    const number = (type, value) => [type, "ymdHMS".includes(letter) ? pad(value % 100) : value];
    const year = wall.getUTCFullYear();
    if ("Yy".includes(letter)) return number("year", year > 0 ? year : 1 - year);
    if ("nm".includes(letter)) return number("month", wall.getUTCMonth() + 1);
    if ("ed".includes(letter)) return number("day", wall.getUTCDate());
    if ("kH".includes(letter)) return number("hour", this.#hour(wall.getUTCHours()));
    if ("NM".includes(letter)) return number("minute", wall.getUTCMinutes());
    if ("sS".includes(letter)) return number("second", wall.getUTCSeconds());
    if (letter === "p") return ["dayPeriod", this.#data.periods[wall.getUTCHours() < 12 ? 0 : 1]];
    if (letter === "Z") return ["timeZoneName", this.#zoneName(zone)];
    if (letter === "A") {
      const width = this.#options.weekday ?? "long";
      return ["weekday", this.#name("weekdays", "shortWeekdaysAlone", width, wall.getUTCDay())];
    }
    const width = letter === "B" ? "long" : (this.#options.month ?? "short");
    return ["month", this.#name("months", "shortMonthsAlone", width, wall.getUTCMonth())];
  }

  #name(list, aloneList, width, index) {
    const alone =
      this.#pieces.length === 1 && width === "short" ? this.#data[aloneList] : undefined;
    return (alone ?? this.#data[list][WIDTHS.indexOf(width)]).split(" ")[index];
  }

  #hour(hour) {
    const cycles = { h11: hour % 12, h12: hour % 12 || 12, h23: hour, h24: hour || 24 };
    return cycles[this.#options.hourCycle];
  }

  #fractionParts(wall) {
    const { fractionalSecondDigits, locale } = this.#options;
    if (!fractionalSecondDigits) return [];
    const digits = String(wall.getUTCMilliseconds()).padStart(3, "0");
    return [
      { type: "literal", value: NUMBER_LOCALES[locale].decimal ?? "." },
      { type: "fractionalSecond", value: digits.slice(0, fractionalSecondDigits) },
    ];
  }

  #zoneName([offset, abbreviation]) {
    const { timeZoneName, timeStyle, timeZone, locale } = this.#options;
    const style = timeZoneName ?? (timeStyle === "full" ? "long" : "short");
    const minutes = Math.trunc(offset / 60);
    const key = `${abbreviation}@${minutes}`;
    if (style === "long") {
      if (ENGLISH.includes(locale) && key in ENGLISH_ZONE_NAMES) return ENGLISH_ZONE_NAMES[key];
      throw unsupported(`The long name of ${timeZone}`, locale);
    }
    const entries = [...this.#data.zones.split(" "), "UTC@0"].map((entry) => entry.split("="));
    const known = style === "short" && entries.find(([name]) => name === key);
    if (known) return known[1] ?? abbreviation;
    const west = this.#data.westOfGreenwich;
    const sign = minutes < 0 ? west : `${west.slice(0, -1)}+`;
    const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60];
    if (style === "longOffset") return `${sign}${pad(hours)}:${pad(rest)}`;
    return `${sign}${hours}${rest === 0 ? "" : `:${pad(rest)}`}`;
  }
}
