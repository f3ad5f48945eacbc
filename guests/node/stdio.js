// Standard input, output and `console`. Output is never buffered, and input belongs to one run.
import { Console } from "node:console";
import fs from "node:fs";
import { Writable } from "node:stream";
import { writeAll } from "./channel.js";
import { real } from "./leftovers.js";

let stdin;
let groups = 0;
let groupEnd;

/** It keeps no state between writes, so a stop in the middle of one does no harm. */
function outputTo(fd) {
  return Object.assign(new Writable(), {
    fd,
    write(data, encoding, callback) {
      if (typeof encoding === "function") return this.write(data, undefined, encoding);
      writeAll(fd, data instanceof Uint8Array ? data : Buffer.from(data, encoding));
      if (callback) process.nextTick(callback);
      return true;
    },
    end(...values) {
      if (typeof values.at(-1) === "function") this.once("finish", values.pop());
      if (values[0] !== undefined) this.write(...values);
      real.setImmediate(() => this.emit("finish"));
      return this;
    },
  });
}

function openStdin() {
  // Not even `destroy` may close the descriptor.
  const close = (_, done) => done();
  stdin ??= fs.createReadStream(null, { fd: 0, fs: { read: fs.read, close } });
  return stdin;
}

export function installStdio() {
  const [stdout, stderr] = [outputTo(1), outputTo(2)];
  const getters = { stdin: openStdin, stdout: () => stdout, stderr: () => stderr };
  for (const [name, get] of Object.entries(getters)) {
    Object.defineProperty(process, name, { get, enumerable: true, configurable: true });
  }
  // Node stops at 2, but a model that reads `[Object]` must spend another run to see inside.
  const inspectOptions = { depth: 8 };
  const own = new Console({ stdout, stderr, inspectOptions, ignoreErrors: false });
  const group = (...values) => {
    groups++;
    own.group(...values);
  };
  groupEnd = own.groupEnd;
  Object.assign(console, own, { group, groupCollapsed: group });
}

export function resetStdio() {
  stdin = undefined;
  for (; groups > 0; groups--) groupEnd();
}
