// Picks the pattern of date_data.js that shows what a DateTimeFormat's options ask for.
import { CLOCKS, MONTHLESS, STYLES, WITH_MONTH } from "./date_data.js";
import { unsupported } from "./options.js";

const pick = (patterns, order, key) => patterns.split("|")[order.indexOf(key)];

const lettersOf = (options, letters) =>
  Object.entries(letters)
    .map(([field, letter]) => (options[field] ? letter : ""))
    .join("");

function datePattern(options, data) {
  const { month, weekday, dateStyle } = options;
  if (dateStyle) return pick(data.dateStyles, STYLES, dateStyle);
  const letter = month && weekday !== "long" ? "e" : "E";
  const key = lettersOf(options, { year: "y", month: "M", day: "d", weekday: letter });
  if (key === "") return "";
  if (!month) return pick(data.monthless, MONTHLESS, key);
  const table = { "2-digit": "numeric", narrow: "short" }[month] ?? month;
  return pick(data[table], WITH_MONTH, key);
}

function timePattern(options, data) {
  const { timeStyle, hour12, timeZoneName, fractionalSecondDigits } = options;
  if (timeStyle && hour12 === data.hour12) return pick(data.timeStyles, STYLES, timeStyle);
  let key = lettersOf(options, { hour: "h", minute: "m", second: "s" });
  if (timeStyle) key = timeStyle === "short" ? "hm" : "hms";
  const hourless = { "": "", m: "%N", s: "%s", ms: "%M:%S" };
  const clock = hourless[key] ?? pick(hour12 ? data.clock12 : data.clock24, CLOCKS, key);
  if (clock === undefined || (fractionalSecondDigits && !key.endsWith("s"))) return undefined;
  if (!timeZoneName && timeStyle !== "full" && timeStyle !== "long") return clock;
  return clock === "" ? "%Z" : data.withZone.replace("*", clock);
}

/** The date's length decides between joints such as "," and "at". */
function styleOf({ dateStyle, month, weekday }) {
  if (dateStyle) return dateStyle;
  if (month === "long") return weekday === "long" ? "full" : "long";
  return month === "short" ? "medium" : "short";
}

/** Beside date_data.js's fields, the result may hold %N and %s: an unpadded minute and second. */
export function choosePattern(options, data) {
  const [date, time] = [datePattern(options, data), timePattern(options, data)];
  if (date === undefined || time === undefined) {
    throw unsupported("This combination of date and time fields", options.locale);
  }
  const weekdayAlone = date === "%A" && time !== "%Z";
  const joint = weekdayAlone ? data.afterWeekday : pick(data.joints, STYLES, styleOf(options));
  let pattern = [date, time].filter(Boolean).join(joint);
  const widths = {
    year: ["%Y", "%y"],
    month: ["%n", "%m"],
    day: ["%e", "%d"],
    hour: ["%k", "%H"],
  };
  for (const [field, [plain, twoDigits]] of Object.entries(widths)) {
    if (options[field] === "2-digit") pattern = pattern.replace(plain, twoDigits);
  }
  // Asking for a plain hour beside padded minutes overrides a locale's padding.
  const plainHour = options.hour === "numeric" && options.minute === "2-digit";
  return plainHour ? pattern.replace("%H", "%k") : pattern;
}
