// The operations of Node's `fs` module. fs.js offers each as synchronous, promised and called back.
import { inEncoding, toBytes } from "./buffer.js";
import { checkOptions, withCode } from "./errors.js";
import {
  absolute,
  checked,
  onDescriptor,
  onPath,
  pathText,
  readAll,
  readSome,
  systemError,
  writeAll,
} from "./files.js";
import { Dirent, Stats } from "./fs_stats.js";
import { native } from "./native.js";
import { path as paths } from "./path.js";
import { bytesOf } from "./text.js";

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };

const STANDARD_FILES = { __proto__: null, "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2 };
// Node's flags, in the letters of files.c.
const OPEN_FLAGS = { __proto__: null, r: "r", w: "wct", wx: "wcx", a: "wca", ax: "wcax" };
const MAX_LINKS = 40;

/** Node lets an encoding stand for the options. */
export function optionsOf(where, options, supported) {
  const given = typeof options === "string" ? { encoding: options } : (options ?? {});
  checkOptions(`fs.${where}`, given, supported);
  return given;
}

function open(path, flags = "r") {
  const letters = OPEN_FLAGS[String(flags).replace(/\+$/, "")];
  if (letters !== undefined)
    return onPath("open", path, letters + (flags.endsWith("+") ? "rw" : ""));
  throw withCode(
    new TypeError(`Invalid flags for opening a file: ${flags}`),
    "ERR_INVALID_ARG_VALUE",
  );
}

const close = (descriptor) => void onDescriptor("close", descriptor);

/** Calls `use` with a descriptor for `file`, which is a path or already a descriptor. */
function withFile(file, flags, use) {
  const given = typeof file === "number" ? file : (file?.fd ?? STANDARD_FILES[file]);
  if (given !== undefined) return use(given);
  const descriptor = open(file, flags);
  try {
    return use(descriptor);
  } finally {
    close(descriptor);
  }
}

function onTwoPaths(syscall, from, to, resolveFirst = absolute) {
  const [source, target] = [pathText(from), pathText(to)];
  checked(native.files[syscall](resolveFirst(source), absolute(target)), syscall, source, target);
}

/** Undefined if nothing is there. */
function probe(syscall, path) {
  try {
    return new Stats(onPath(syscall, path));
  } catch (error) {
    if (error.code === "ENOENT") return undefined;
    throw error;
  }
}

const statWith = (syscall) => (path, options) =>
  optionsOf(syscall, options, ["throwIfNoEntry"]).throwIfNoEntry === false
    ? probe(syscall, path)
    : new Stats(onPath(syscall, path));
const [stat, lstat] = [statWith("stat"), statWith("lstat")];
const fstat = (descriptor) => new Stats(onDescriptor("fstat", descriptor));

function readFile(file, options) {
  const { encoding, flag } = optionsOf("readFile", options, ["encoding", "flag"]);
  function read(descriptor) {
    const status = descriptor > 2 ? fstat(descriptor) : undefined;
    if (status?.isDirectory()) throw systemError("EISDIR", "read");
    return readAll(descriptor, status?.size);
  }
  return inEncoding(withFile(file, flag, read), encoding);
}

const writeWith = (name, defaultFlag) => (file, data, options) => {
  const { encoding, flag = defaultFlag } = optionsOf(name, options, ["encoding", "flag"]);
  const bytes = toBytes(data, encoding);
  withFile(file, flag, (descriptor) => writeAll(descriptor, bytes));
};

function transfer(syscall, descriptor, data, range) {
  const [first, size, place] = range;
  const given =
    typeof first === "object" ? first : { offset: first, length: size, position: place };
  const { offset, length, position } = given ?? {};
  const bytes = bytesOf(data, "buffer")
    .subarray(offset ?? 0)
    .subarray(0, length ?? undefined);
  return onDescriptor(syscall, descriptor, bytes, Number(position ?? -1));
}

function write(descriptor, data, ...range) {
  if (typeof data !== "string") return transfer("write", descriptor, data, range);
  const [position, encoding] = range;
  return transfer("write", descriptor, toBytes(data, encoding), [{ position }]);
}

function readdir(folder, options) {
  const supported = ["encoding", "withFileTypes", "recursive"];
  const { encoding, withFileTypes, recursive } = optionsOf("readdir", options, supported);
  const root = pathText(folder);
  const found = [];
  // The loop also visits the folders that it appends.
  const folders = [""];
  for (const inner of folders) {
    const parent = inner === "" ? root : paths.join(root, inner);
    for (const name of onPath("scandir", parent).sort()) {
      const status = withFileTypes || recursive ? lstat(`${parent}/${name}`) : undefined;
      const relative = inner === "" ? name : `${inner}/${name}`;
      if (recursive && status.isDirectory()) folders.push(relative);
      if (withFileTypes) found.push(new Dirent(name, parent, status.mode));
      else found.push(encoding ? inEncoding(toBytes(relative), encoding) : relative);
    }
  }
  return found;
}

/** With `recursive`, returns the first folder that it made. */
function mkdir(folder, options) {
  if (!optionsOf("mkdir", options, ["recursive"]).recursive) return void onPath("mkdir", folder);
  const name = pathText(folder);
  if (probe("stat", name)?.isDirectory()) return undefined;
  const first = name === "" ? undefined : mkdir(paths.dirname(name), options);
  if (!probe("stat", name)?.isDirectory()) onPath("mkdir", name);
  return first ?? name;
}

function rm(path, options) {
  const { recursive, force } = optionsOf("rm", options, ["recursive", "force"]);
  const status = force ? probe("lstat", path) : lstat(path);
  if (status === undefined) return;
  if (!status.isDirectory()) return void onPath("unlink", path);
  if (!recursive) throw systemError("EISDIR", "rm", pathText(path));
  for (const name of readdir(path)) rm(`${pathText(path)}/${name}`, options);
  onPath("rmdir", path);
}

function rmdir(path, options) {
  if (optionsOf("rmdir", options, ["recursive"]).recursive) rm(path, options);
  else onPath("rmdir", path);
}

function copyFile(from, to, mode = 0) {
  const exclusive = mode & constants.COPYFILE_EXCL;
  const source = stat(from);
  if (source.isDirectory()) throw systemError("EISDIR", "copyfile", pathText(from), pathText(to));
  // Opening the target would empty the source.
  if (!exclusive && probe("stat", to)?.ino === source.ino && realpath(from) === realpath(to))
    return;
  withFile(from, "r", (input) =>
    withFile(to, exclusive ? "wx" : "w", (output) => {
      for (let part = readSome(input); part.length > 0; part = readSome(input))
        writeAll(output, part);
    }),
  );
}

function cp(from, to, options) {
  const { recursive } = optionsOf("cp", options, ["recursive"]);
  const [source, target] = [pathText(from), pathText(to)];
  const isFolder = stat(source).isDirectory();
  if (isFolder && !recursive) throw systemError("EISDIR", "cp", source, target);
  if (`${paths.resolve(target)}/`.startsWith(`${paths.resolve(source)}/`)) {
    throw systemError("EINVAL", "cp", source, target);
  }
  mkdir(isFolder ? target : paths.dirname(target), { recursive: true });
  if (!isFolder) return copyFile(source, target);
  for (const name of readdir(source)) cp(`${source}/${name}`, `${target}/${name}`, options);
}

function realpath(path) {
  const steps = absolute(pathText(path)).split("/").reverse();
  let real = "/";
  for (let links = 0; steps.length > 0; ) {
    const next = paths.resolve(real, steps.pop());
    if (!lstat(next).isSymbolicLink()) {
      real = next;
      continue;
    }
    if (++links > MAX_LINKS) throw systemError("ELOOP", "realpath", pathText(path));
    const target = onPath("readlink", next);
    if (target.startsWith("/")) real = "/";
    steps.push(...target.split("/").reverse());
  }
  return real;
}

/** There are no permission bits: only opening a file tells whether it can be written. */
function access(path, mode = constants.F_OK) {
  if (stat(path).isFile() && mode & constants.W_OK) close(open(path, "r+"));
}

function mkdtemp(prefix) {
  const random = new Uint8Array(3);
  native.fillRandom(random);
  const folder = pathText(prefix) + random.toHex();
  mkdir(folder);
  return folder;
}

const ftruncate = (descriptor, size = 0) => void onDescriptor("ftruncate", descriptor, size);
const milliseconds = (time) => (time instanceof Date ? time.getTime() : time * 1000);

export const operations = {
  access,
  appendFile: writeWith("appendFile", "a"),
  close,
  copyFile,
  cp,
  fstat,
  fsync: (descriptor) => void onDescriptor("fsync", descriptor),
  ftruncate,
  link: (from, to) => onTwoPaths("link", from, to),
  lstat,
  mkdir,
  mkdtemp,
  open,
  read: (descriptor, buffer, ...range) => transfer("read", descriptor, buffer, range),
  readdir,
  readFile,
  readlink: (path) => onPath("readlink", path),
  realpath,
  rename: (from, to) => onTwoPaths("rename", from, to),
  rm,
  rmdir,
  stat,
  symlink: (target, path) => onTwoPaths("symlink", target, path, String),
  truncate: (path, size) => withFile(path, "r+", (descriptor) => ftruncate(descriptor, size)),
  unlink: (path) => void onPath("unlink", path),
  utimes: (path, accessed, modified) =>
    void onPath("utime", path, milliseconds(accessed), milliseconds(modified)),
  write,
  writeFile: writeWith("writeFile", "w"),
};
