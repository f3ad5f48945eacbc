// Node's `path` module, for POSIX.
import { invalidArgument } from "./errors.js";
import { cwd } from "./files.js";

function text(value) {
  if (typeof value !== "string") throw invalidArgument("path", "a string");
  return value;
}

const isAbsolute = (name) => text(name).startsWith("/");

/** The names along a path, with `.` and `..` resolved as far as they can be. */
function steps(name) {
  const kept = [];
  for (const step of name.split("/")) {
    if (step === "" || step === ".") continue;
    if (step === ".." && kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (step !== ".." || !isAbsolute(name)) kept.push(step);
  }
  return kept;
}

function normalize(name) {
  const normal = (isAbsolute(name) ? "/" : "") + steps(name).join("/") || ".";
  return name.endsWith("/") && normal !== "/" ? `${normal}/` : normal;
}

function resolve(...names) {
  const all = [cwd(), ...names];
  return `/${steps(all.slice(all.findLastIndex(isAbsolute)).join("/")).join("/")}`;
}

function relative(from, to) {
  const [source, target] = [steps(resolve(from)), steps(resolve(to))];
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  return [...source.slice(shared).fill(".."), ...target.slice(shared)].join("/");
}

function parse(name) {
  const root = isAbsolute(name) ? "/" : "";
  let end = name.length;
  while (name[end - 1] === "/") end--;
  const slash = name.lastIndexOf("/", end - 1);
  const base = name.slice(slash + 1, end);
  const dot = base === ".." ? -1 : base.lastIndexOf(".");
  const ext = dot > 0 ? base.slice(dot) : "";
  const dir = slash > 0 ? name.slice(0, slash) : root;
  return { root, dir, base, ext, name: base.slice(0, base.length - ext.length) };
}

function format({ root = "", dir, base, name = "", ext = "" }) {
  const last = base || name + (ext && !ext.startsWith(".") ? `.${ext}` : ext);
  return dir && dir !== root ? `${dir}/${last}` : root + last;
}

function basename(name, suffix = "") {
  const { base } = parse(name);
  return base.endsWith(suffix) && base !== suffix
    ? base.slice(0, base.length - suffix.length)
    : base;
}

export const path = {
  sep: "/",
  delimiter: ":",
  isAbsolute,
  normalize,
  resolve,
  relative,
  parse,
  format,
  basename,
  join: (...names) => normalize(names.map(text).filter(Boolean).join("/")),
  dirname: (name) => parse(name).dir || ".",
  extname: (name) => parse(name).ext,
};
path.posix = path;
