// The `performance` global.
import { checkOptions, invalidArgument } from "./errors.js";
import { native } from "./native.js";

const marks = new Map();
let origin;

function timeOf(mark) {
  if (marks.has(mark)) return marks.get(mark);
  throw new SyntaxError(`The "${mark}" performance mark has not been set`);
}

export const performance = {
  now: native.now,
  mark(name, options) {
    checkOptions("performance.mark", options, []);
    marks.set(name, native.now());
    return { name, entryType: "mark", startTime: timeOf(name), duration: 0 };
  },
  measure(name, start, end) {
    if (typeof start === "object") throw invalidArgument("start", "the name of a mark");
    const startTime = start === undefined ? 0 : timeOf(start);
    const duration = (end === undefined ? native.now() : timeOf(end)) - startTime;
    return { name, entryType: "measure", startTime, duration };
  },
  get timeOrigin() {
    origin ??= Date.now() - native.now();
    return origin;
  },
};
