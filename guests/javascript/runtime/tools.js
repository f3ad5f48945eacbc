// The host's tools, as global functions that return promises.
import { startCall } from "./calls.js";
import { Denied, raisedAt, ToolError } from "./errors.js";
import { native } from "./native.js";
import { decode, encodeArgument, isPlainObject } from "./values.js";

const RESERVED = new Set(
  `await break case catch class const continue debugger default delete do else enum export extends
  false finally for function if implements import in instanceof interface let new null package
  private protected public return static super switch this throw true try typeof var void while with
  yield undefined NaN Infinity`.split(/\s+/),
);

let names = [];
// Kept as JSON until someone asks, as most code never does.
let descriptionsJson = "[]";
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

function callTool(tool, values) {
  const site = new Error();
  return new Promise((resolve, reject) => {
    const fail = (error) => reject(raisedAt(error, site));
    let body = encodeCall(tool, values);
    startCall({
      send(id) {
        const sent = native.sendCall(id, tool, body);
        body = undefined; // It may be large, and the reply slow.
        return sent;
      },
      tooLarge: () =>
        fail(new RangeError(`The arguments of ${tool} exceed 64 MiB: pass less at a time`)),
      accept(outcome, text) {
        try {
          if (outcome === "ok") resolve(text === "" ? null : decode(text));
          else fail(new (outcome === "denied" ? Denied : ToolError)(text));
        } catch (error) {
          reject(error);
        }
      },
    });
  });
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
