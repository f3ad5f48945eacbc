// The file calls of files.c, with Node's errors and the working directory.
import { Denied, invalidArgument, withCode } from "./errors.js";
import { native } from "./native.js";
import { joinBytes } from "./text.js";

// By WASI's numbers: the name, Linux's number, and the meaning.
const ERRORS = {
  2: ["EACCES", 13, "permission denied by the sandbox's policy"],
  8: ["EBADF", 9, "bad file descriptor"],
  10: ["EBUSY", 16, "resource busy or locked"],
  19: ["ENOSPC", 28, "no space left on device"],
  20: ["EEXIST", 17, "file already exists"],
  22: ["EFBIG", 27, "file too large"],
  27: ["EINTR", 4, "interrupted system call"],
  28: ["EINVAL", 22, "invalid argument"],
  29: ["EIO", 5, "i/o error"],
  31: ["EISDIR", 21, "illegal operation on a directory"],
  32: ["ELOOP", 40, "too many symbolic links encountered"],
  33: ["EMFILE", 24, "too many open files"],
  37: ["ENAMETOOLONG", 36, "name too long"],
  44: ["ENOENT", 2, "no such file or directory"],
  48: ["ENOMEM", 12, "not enough memory"],
  51: ["ENOSPC", 28, "no space left on device"],
  52: ["ENOSYS", 38, "function not implemented"],
  54: ["ENOTDIR", 20, "not a directory"],
  55: ["ENOTEMPTY", 39, "directory not empty"],
  58: ["ENOTSUP", 95, "operation not supported"],
  63: ["EPERM", 1, "operation not permitted"],
  69: ["EROFS", 30, "read-only file system: write under /workspace or /tmp"],
  70: ["ESPIPE", 29, "invalid seek"],
  75: ["EXDEV", 18, "cross-device link not permitted"],
};
const CURRENT_POSITION = -1;
const CHUNK = 1 << 16;

let workingDirectory = "/workspace";

export const cwd = () => workingDirectory;

export function setCwd(directory) {
  workingDirectory = directory;
}

/** `kind` is WASI's number for the error, or its name. */
export function systemError(kind, syscall, path, dest) {
  const known = ERRORS[kind] ?? Object.values(ERRORS).find(([name]) => name === kind);
  const [code, number, meaning] = known ?? ["EIO", 5, `i/o error ${kind}`];
  const paths = Object.entries({ path, dest }).filter(([, value]) => value !== undefined);
  const where = paths.map(([, value]) => ` '${value}'`).join(" ->");
  const Type = code === "EACCES" || code === "EROFS" ? Denied : Error;
  const error = new Type(`${code}: ${meaning}, ${syscall}${where}`);
  return Object.assign(error, { errno: -number, code, syscall }, Object.fromEntries(paths));
}

export function pathText(path) {
  if (path?.protocol === "file:") return pathText(decodeURIComponent(path.pathname));
  const text = path instanceof Uint8Array ? native.fromUtf8(path) : path;
  if (typeof text !== "string") throw invalidArgument("path", "a string, Buffer or file URL");
  if (!text.includes("\0")) return text.toWellFormed();
  throw withCode(invalidArgument("path", "without null bytes"), "ERR_INVALID_ARG_VALUE");
}

export const absolute = (path) =>
  path === "" || path.startsWith("/") ? path : `${workingDirectory}/${path}`;

/** Throws if `result` is one of files.c's failures. */
export function checked(result, syscall, path, dest) {
  if (typeof result !== "number" || result >= 0) return result;
  throw systemError(-result, syscall, path, dest);
}

export function onPath(syscall, path, ...rest) {
  const text = pathText(path);
  if (text === "") throw systemError("ENOENT", syscall, text);
  return checked(native.files[syscall](absolute(text), ...rest), syscall, text);
}

export function onDescriptor(syscall, descriptor, ...rest) {
  if (!Number.isInteger(descriptor)) throw invalidArgument("fd", "an integer");
  return checked(native.files[syscall](descriptor, ...rest), syscall);
}

export function writeAll(descriptor, bytes) {
  for (let done = 0; done < bytes.length; ) {
    done += onDescriptor("write", descriptor, bytes.subarray(done), CURRENT_POSITION);
  }
}

/** Reads up to `size` bytes; none means the end. */
export function readSome(descriptor, size = CHUNK) {
  const bytes = new Uint8Array(size);
  return bytes.subarray(0, onDescriptor("read", descriptor, bytes, CURRENT_POSITION));
}

/** With the right `expectedSize`, a file is never held twice. */
export function readAll(descriptor, expectedSize) {
  const parts = [];
  let part = readSome(descriptor, expectedSize || CHUNK);
  for (; part.length > 0; part = readSome(descriptor)) parts.push(part);
  return parts.length === 1 && parts[0].length === expectedSize ? parts[0] : joinBytes(parts);
}
