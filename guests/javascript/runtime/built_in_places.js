// Where the values that Stockade and the language provide are found, so that another interpreter
// can use its own. A place is {module, path}; without a module the path starts at the globals.
import { builtins } from "./builtins.js";
import { loadedModules } from "./modules.js";
import { native } from "./native.js";
import { process } from "./process.js";
import { toolPlaces } from "./tools.js";

const MAX_PATH = 3;

const places = new Map();
// The members that each of those objects began with, and likewise the globals.
const originals = new Map();
let originalGlobals;

export const isObjectOrFunction = (value) => Object(value) === value;

/** Reads no getter. */
function dataMembers(holder) {
  const members = new Map();
  for (const key of Object.getOwnPropertyNames(holder)) {
    const member = Object.getOwnPropertyDescriptor(holder, key);
    members.set(key, "value" in member ? member.value : member.get);
  }
  return members;
}

const isData = (holder, key) => "value" in Object.getOwnPropertyDescriptor(holder, key);

/** Called once, when the runtime is complete. */
export function noteBuiltIns() {
  originalGlobals = dataMembers(globalThis);
  // Code is meant to change what these hold.
  const { module, exports, require } = globalThis;
  const leaves = [globalThis, process.env, module, exports, require.cache];
  const found = [
    ...Object.entries(builtins).map(([module, value]) => [value, { module, path: [] }]),
    ...[...originalGlobals].map(([name, value]) => [value, { path: [name] }]),
  ];
  for (const [value, place] of found) {
    if (!isObjectOrFunction(value) || places.has(value)) continue;
    places.set(value, place);
    const isPlainFunction = typeof value === "function" && place.path.length > 1;
    if (place.path.length === MAX_PATH || isPlainFunction || leaves.includes(value)) continue;
    originals.set(value, dataMembers(value));
    for (const [key, member] of originals.get(value)) {
      if (isData(value, key)) found.push([member, { ...place, path: [...place.path, key] }]);
    }
  }
}

/** A user's module comes as an import if it offers functions. Its data comes by value. */
function* modulePlaces() {
  for (const [module, exports] of loadedModules()) {
    if (!isObjectOrFunction(exports)) continue;
    const functions = [...dataMembers(exports)].filter(
      ([key, member]) => typeof member === "function" && isData(exports, key),
    );
    const whole = typeof exports === "function" ? [[[], exports]] : [];
    for (const [path, value] of [...whole, ...functions.map(([key, value]) => [[key], value])]) {
      yield [value, { module, path, own: true }];
      if (!isObjectOrFunction(value.prototype)) continue;
      yield [value.prototype, { module, path: [...path, "prototype"], own: true }];
    }
    if (functions.length > 0) yield [exports, { module, path: [], own: true }];
  }
}

export const currentPlaces = () => new Map([...modulePlaces(), ...places, ...toolPlaces()]);

/** The globals that code has made, as [name, kind, value]. An accessor's kind is undefined. */
export function variables() {
  const tools = toolPlaces();
  const found = new Map();
  for (const [name, value] of dataMembers(globalThis)) {
    const isOriginal = originalGlobals.has(name) && Object.is(originalGlobals.get(name), value);
    if (isOriginal || tools.get(value)?.path.join(".") === name) continue;
    found.set(name, [name, isData(globalThis, name) ? "var" : undefined, value]);
  }
  for (const [name, value, isConstant] of native.lexicals()) {
    found.set(name, [name, isConstant ? "const" : "let", value]);
  }
  return [...found.values()];
}

/** The names, such as "Array.prototype.sum", of what code has put into built-in objects. */
export function* patches() {
  const tools = toolPlaces();
  for (const [holder, members] of originals) {
    for (const [key, value] of dataMembers(holder)) {
      if ((members.has(key) && Object.is(members.get(key), value)) || tools.has(value)) continue;
      const { module, path } = places.get(holder);
      yield [...(module ? [module] : []), ...path, key].join(".");
    }
  }
}
