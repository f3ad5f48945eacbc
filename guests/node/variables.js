// The top-level names of all runs. Each is a property of the global object, so that a later run
// can declare it again in any way, and earlier functions see the new value.

// Packages rely on Node's globals, so a variable such as `process` or `Map` gets another name.
const PROTECTED = new Set(Object.getOwnPropertyNames(globalThis));
const SUFFIX = "$$";
for (const name of ["undefined", "NaN", "Infinity"]) PROTECTED.delete(name);

const renamed = new Set();
const constants = new Set();
// The globals that some code may assign to.
const assigned = new Set();

export const isRenamed = (name) => renamed.has(name);
export const globalName = (name) => (renamed.has(name) ? name + SUFFIX : name);

function refuseAssignment() {
  throw new TypeError("Assignment to constant variable.");
}

function store(key, value, isConstant) {
  if (Object.getOwnPropertyDescriptor(globalThis, key)?.configurable === false) {
    // What a function declaration has made can only be assigned.
    globalThis[key] = value;
    return;
  }
  // Assigning to a read-only property fails silently. A setter can throw, but is slower to read.
  const member =
    isConstant && assigned.has(key)
      ? { get: () => value, set: refuseAssignment }
      : { value, writable: !isConstant };
  Object.defineProperty(globalThis, key, { ...member, enumerable: true, configurable: true });
  if (isConstant) constants.add(key);
  else constants.delete(key);
}

/** Comes before any code that declares `name`, which keeps its old value until then. */
export function reserve(name) {
  if (!PROTECTED.has(name) || renamed.has(name)) return;
  renamed.add(name);
  store(globalName(name), globalThis[name], false);
}

export function declare(name, kind, value) {
  reserve(name);
  const key = globalName(name);
  const isNamedAfterKey =
    key !== name &&
    typeof value === "function" &&
    Object.getOwnPropertyDescriptor(value, "name")?.value === key;
  if (isNamedAfterKey) Reflect.defineProperty(value, "name", { value: name });
  store(key, value, kind === "const");
}

/** For `var` and `function`, whose names exist from the start of their run. */
export const hoist = (name) => declare(name, "var", globalThis[globalName(name)]);

export function forget(name) {
  const key = globalName(name);
  constants.delete(key);
  if (!Reflect.deleteProperty(globalThis, key)) globalThis[key] = undefined;
}

export function noteAssignment(name) {
  const key = globalName(name);
  if (assigned.has(key)) return;
  assigned.add(key);
  if (constants.has(key) && key in globalThis) store(key, globalThis[key], true);
}

/** An object on which setting `x` declares the variable `x`. */
export const declarer = (kind) =>
  new Proxy(
    {},
    {
      set(_, name, value) {
        declare(name, kind, value);
        return true;
      },
    },
  );

/** Each is [name, kind, value]. The kind is null for one that only a getter could tell. */
export function* variables() {
  for (const key of Object.keys(globalThis)) {
    if (PROTECTED.has(key)) continue;
    const name = key.endsWith(SUFFIX) ? key.slice(0, -SUFFIX.length) : key;
    if (constants.has(key)) {
      yield [name, "const", globalThis[key]];
    } else {
      const member = Object.getOwnPropertyDescriptor(globalThis, key);
      yield [name, "value" in member ? "var" : null, member.value];
    }
  }
}
