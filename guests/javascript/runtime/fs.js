// Node's `fs` and `fs/promises` modules.
import { Dirent, Stats } from "./fs_stats.js";
import { constants, operations, optionsOf } from "./fs_sync.js";
import { readline } from "./readline.js";
import { attempt, emitSoon, FileWritable, Readable } from "./streams.js";
import { timers } from "./timers.js";

const promised =
  (operation) =>
  async (...values) =>
    operation(...values);

class FileHandle {
  constructor(descriptor) {
    this.fd = descriptor;
  }

  async read(buffer, ...range) {
    return { bytesRead: operations.read(this.fd, buffer, ...range), buffer };
  }

  async write(buffer, ...range) {
    return { bytesWritten: operations.write(this.fd, buffer, ...range), buffer };
  }

  readLines() {
    return readline.createInterface(new Readable(this.fd, () => this.close()));
  }

  async close() {
    if (this.fd >= 0) operations.close(this.fd);
    this.fd = -1;
  }
}

const ON_HANDLE = { stat: "fstat", sync: "fsync", truncate: "ftruncate" };
for (const name of ["readFile", "writeFile", "appendFile", ...Object.keys(ON_HANDLE)]) {
  FileHandle.prototype[name] = async function (...values) {
    return operations[ON_HANDLE[name] ?? name](this.fd, ...values);
  };
}

function existsSync(path) {
  try {
    operations.access(path);
    return true;
  } catch (error) {
    if (error.code === undefined) throw error;
    return false;
  }
}

function openFor(stream, path, flags) {
  stream.fd = -1;
  attempt(stream, () => {
    stream.fd = operations.open(path, flags);
    emitSoon(stream, "open", stream.fd);
    emitSoon(stream, "ready");
  });
  return stream;
}

function createReadStream(path, options) {
  const { encoding } = optionsOf("createReadStream", options, ["encoding"]);
  const stream = new Readable(0, () => stream.fd > 0 && operations.close(stream.fd));
  if (path !== "/dev/stdin") openFor(stream, path, "r");
  return encoding ? stream.setEncoding(encoding) : stream;
}

function createWriteStream(path, options) {
  const { flags = "w", encoding } = optionsOf("createWriteStream", options, ["flags", "encoding"]);
  return openFor(new FileWritable(-1, encoding), path, flags);
}

/** Node's callback form. Without a callback it gives a promise: models write `await fs.readFile`. */
function calledBack(operation, promise) {
  return (...values) => {
    if (typeof values.at(-1) !== "function") return promise(...values);
    const callback = values.pop();
    try {
      timers.setImmediate(callback, null, operation(...values));
    } catch (error) {
      timers.setImmediate(callback, error);
    }
  };
}

export const fs = {
  constants,
  createReadStream,
  createWriteStream,
  Dirent,
  exists: async (path, callback) => (callback ? void callback(existsSync(path)) : existsSync(path)),
  existsSync,
  promises: { constants },
  Stats,
};
for (const [name, operation] of Object.entries(operations)) {
  const isOpen = name === "open";
  fs.promises[name] = promised(
    isOpen ? (...values) => new FileHandle(operation(...values)) : operation,
  );
  fs[name] = calledBack(operation, fs.promises[name]);
  fs[`${name}Sync`] = operation;
}
