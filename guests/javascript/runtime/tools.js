// The host's tools, as global functions that return promises.
import { Denied, raisedAt, ToolError } from "./errors.js";
import { native } from "./native.js";
import { decode, encodeArgument, isPlainObject } from "./values.js";

const MAX_OUTSTANDING = 256;
const RESERVED = new Set(
  `await break case catch class const continue debugger default delete do else enum export extends
  false finally for function if implements import in instanceof interface let new null package
  private protected public return static super switch this throw true try typeof var void while with
  yield undefined NaN Infinity`.split(/\s+/),
);

let names = [];
// Kept as JSON until someone asks, as most code never does.
let descriptionsJson = "[]";
const outstanding = new Map();
const waiting = [];
let nextWaiting = 0;
let lastId = 0;
// Each tool and each object that holds some, with its place: see built_in_places.js.
const places = new Map();

function encodeCall(tool, values) {
  // As with any JavaScript function, `undefined` leaves a parameter to its default.
  const given = values.slice(0, values.findLastIndex((value) => value !== undefined) + 1);
  if (given.length !== 1 || !isPlainObject(given[0])) {
    return `{"args":[${given.map((value) => encodeArgument(tool, value)).join(",")}],"kwargs":{}}`;
  }
  const named = Object.entries(given[0])
    .filter(([, value]) => value !== undefined)
    .map(
      ([name, value]) => `${JSON.stringify(name.toWellFormed())}:${encodeArgument(tool, value)}`,
    );
  return `{"args":[],"kwargs":{${named.join(",")}}}`;
}

function sendWaiting() {
  while (nextWaiting < waiting.length && outstanding.size < MAX_OUTSTANDING) {
    const { tool, body, call } = waiting[nextWaiting];
    waiting[nextWaiting++] = undefined;
    lastId = (lastId + 1) >>> 0;
    if (native.sendCall(lastId, tool, body)) {
      outstanding.set(lastId, call);
    } else {
      const error = new RangeError(`The arguments of ${tool} exceed 64 MiB: pass less at a time`);
      call.reject(raisedAt(error, call.site));
    }
  }
  if (nextWaiting === waiting.length) waiting.length = nextWaiting = 0;
}

function callTool(tool, values) {
  native.needLoop();
  const site = new Error();
  return new Promise((resolve, reject) => {
    waiting.push({ tool, body: encodeCall(tool, values), call: { resolve, reject, site } });
    sendWaiting();
  });
}

export function acceptReply([id, outcome, text]) {
  const call = outstanding.get(id);
  if (call === undefined) return;
  outstanding.delete(id);
  sendWaiting();
  try {
    if (outcome === "ok") call.resolve(text === "" ? null : decode(text));
    else call.reject(raisedAt(new (outcome === "denied" ? Denied : ToolError)(text), call.site));
  } catch (error) {
    call.reject(error);
  }
}

export const callsHoldRun = () => outstanding.size > 0;

export function dropCalls() {
  outstanding.clear();
  waiting.length = nextWaiting = 0;
}

function identifier(word) {
  const name = word.replace(/[^\p{ID_Continue}$]/gu, "_").replace(/^(?![\p{ID_Start}$_])/u, "_");
  return RESERVED.has(name) ? `${name}_` : name;
}

const pathOf = (name) => name.split(".").map(identifier);

function define(holder, name, value) {
  Object.defineProperty(holder, name, {
    value,
    writable: true,
    enumerable: true,
    configurable: true,
  });
  return value;
}

function defineTool(name) {
  const tool = Object.defineProperty((...values) => callTool(name, values), "name", {
    value: name,
  });
  const path = pathOf(name);
  let holder = globalThis;
  for (const [index, step] of path.slice(0, -1).entries()) {
    const existing = Object.hasOwn(holder, step) ? holder[step] : undefined;
    holder = Object(existing) === existing ? existing : define(holder, step, {});
    places.set(holder, { path: path.slice(0, index + 1) });
  }
  places.set(tool, { path });
  define(holder, path.at(-1), tool);
  // After a dot a reserved word is fine, and `files.delete` is what a model writes.
  const last = name.slice(name.lastIndexOf(".") + 1);
  if (path.length > 1 && RESERVED.has(last)) define(holder, last, tool);
}

export function installTools(toolNames, json) {
  names = toolNames;
  descriptionsJson = json;
  // Sorted, a tool `a` comes before `a.b`, and can hold it.
  for (const name of [...names].sort()) defineTool(name);
}

export const toolPlaces = () => places;

export const listTools = () => [...names];

export function getToolInfo(tool) {
  const wanted = typeof tool === "function" ? tool.name : tool;
  const info = JSON.parse(descriptionsJson).find(
    ({ name }) => name === wanted || pathOf(name).join(".") === wanted,
  );
  if (info !== undefined) return info;
  throw new Error(`There is no tool named "${wanted}": listTools() gives the names`);
}
