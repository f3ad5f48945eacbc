// `console`, and the formatting that it shares with `util.format`.
import { inspect, showNumber } from "./inspect.js";
import { native } from "./native.js";
import { process } from "./process.js";

// Node stops at 2, but a model that reads `[Object]` must spend another run to see inside.
const LOG_OPTIONS = { depth: 8 };

function hasOwnText(value) {
  const { toString: method } = value;
  return typeof method === "function" && !/\[native code\]/.test(String(method));
}

function substitute(letter, value) {
  const numeric = (convert) => {
    if (typeof value === "bigint") return showNumber(value);
    return showNumber(typeof value === "symbol" ? NaN : convert(value));
  };
  switch (letter) {
    case "s":
      if (typeof value === "number" || typeof value === "bigint") return showNumber(value);
      if (typeof value !== "object" || value === null || hasOwnText(value)) return String(value);
      return inspect(value, { depth: 0 });
    case "d":
      return numeric(Number);
    case "i":
      return numeric((text) => Number.parseInt(text, 10));
    case "f":
      return numeric(Number.parseFloat);
    case "j":
      return String(JSON.stringify(value));
    case "c":
      return "";
    default:
      return inspect(value, LOG_OPTIONS);
  }
}

export function format(...values) {
  if (values.length > 1 && typeof values[0] === "string" && values[0].includes("%")) {
    values[0] = values[0].replace(/%([sdifjoOc%])/g, (whole, letter) => {
      if (letter === "%") return "%";
      return values.length > 1 ? substitute(letter, values.splice(1, 1)[0]) : whole;
    });
  }
  return values.map(show).join(" ");
}

function show(value) {
  if (typeof value === "string") return value;
  return typeof value === "number" ? showNumber(value) : inspect(value, LOG_OPTIONS);
}

function drawTable(rows) {
  const widths = rows[0].map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column].length), 0),
  );
  const rule = ([left, middle, right]) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const [head, ...body] = rows.map(
    (row) => `│ ${row.map((cell, column) => cell.padEnd(widths[column])).join(" │ ")} │`,
  );
  return [rule("┌┬┐"), head, rule("├┼┤"), ...body, rule("└┴┘")].join("\n");
}

function tabulate(data, chosen) {
  const isObject = (value) => typeof value === "object" && value !== null;
  const cell = (value) => inspect(value, { depth: 0, breakLength: Infinity, maxArrayLength: 3 });
  const entries =
    data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data);
  const records = entries.map(([, row]) => row).filter(isObject);
  const columns = chosen ?? [...new Set(records.flatMap((row) => Object.keys(row)))];
  const extra = records.length < entries.length ? ["Values"] : [];
  const rows = entries.map(([index, row]) => [
    String(index),
    ...columns.map((name) => (isObject(row) && Object.hasOwn(row, name) ? cell(row[name]) : "")),
    ...extra.map(() => (isObject(row) ? "" : cell(row))),
  ]);
  return drawTable([["(index)", ...columns.map(String), ...extra], ...rows]);
}

let indent = "";
const counts = new Map();
const starts = new Map();

function print(stream, text) {
  stream.write(`${indent === "" ? text : indent + text.replaceAll("\n", `\n${indent}`)}\n`);
}

const log = (...values) => print(process.stdout, format(...values));
const error = (...values) => print(process.stderr, format(...values));

function group(...values) {
  if (values.length > 0) log(...values);
  native.needLoop();
  indent += "  ";
}

function timeLog(label = "default", ...values) {
  if (!starts.has(label)) error(`Warning: No such label '${label}' for console.time()`);
  else log("%s: %sms", label, (native.now() - starts.get(label)).toFixed(3), ...values);
}

export const console = {
  log,
  info: log,
  debug: log,
  error,
  warn: error,
  group,
  groupCollapsed: group,
  timeLog,
  groupEnd() {
    indent = indent.slice(2);
  },
  dir(value, options) {
    log(inspect(value, { ...LOG_OPTIONS, ...options }));
  },
  table(data, columns) {
    log(typeof data === "object" && data !== null ? tabulate(data, columns) : data);
  },
  trace(...values) {
    error(Object.assign(new Error(format(...values)), { name: "Trace" }).stack);
  },
  assert(condition, ...values) {
    if (!condition) error(`Assertion failed${values.length > 0 ? `: ${format(...values)}` : ""}`);
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset(label = "default") {
    counts.delete(label);
  },
  time(label = "default") {
    starts.set(label, native.now());
  },
  timeEnd(label = "default") {
    timeLog(label);
    starts.delete(label);
  },
  // As in Node, when the output is no terminal.
  clear() {},
};

export function closeGroups() {
  indent = "";
}
