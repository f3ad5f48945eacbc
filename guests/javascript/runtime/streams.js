// Enough of Node's streams for standard input and output, and for reading and writing files.
import { asBuffer, inEncoding, toBytes } from "./buffer.js";
import { EventEmitter, watchListeners } from "./events.js";
import { readSome, writeAll } from "./files.js";
import { TextDecoder } from "./text.js";
import { timers } from "./timers.js";

// A multiple of 2 and 3, so that chunks of UTF-16 and Base64 can be joined.
const CHUNK = 6 << 13;

/** Reads never wait: a run's whole input is there from its start. */
export class Readable extends EventEmitter {
  #decode = asBuffer;
  #release;
  #flowing = false;
  #scheduled = false;
  #ended = false;

  /** `release` is called once the stream needs its descriptor no longer. */
  constructor(descriptor, release) {
    super();
    this.fd = descriptor;
    this.#release = release;
    watchListeners(this, (event) => {
      if (event === "data") this.resume();
      if (event === "readable") timers.setImmediate(() => this.emit("readable"));
    });
  }

  setEncoding(encoding) {
    const decoder = /^utf-?8$/i.test(encoding) && new TextDecoder("utf-8", { ignoreBOM: true });
    this.#decode = decoder
      ? (bytes) => decoder.decode(bytes, { stream: bytes.length > 0 })
      : (bytes) => inEncoding(bytes, encoding);
    return this;
  }

  /** The next chunk, or null at the end. */
  read(size) {
    while (!this.#ended) {
      const bytes = readSome(this.fd, size ?? CHUNK);
      const chunk = this.#decode(bytes);
      if (bytes.length === 0) this.#end(["end", "close"]);
      if (chunk.length > 0) return chunk;
    }
    return null;
  }

  #end(events) {
    if (this.#ended) return;
    this.#ended = true;
    this.#release?.();
    for (const event of events) timers.setImmediate(() => this.emit(event));
  }

  resume() {
    this.#flowing = true;
    if (this.#scheduled || this.#ended) return this;
    this.#scheduled = true;
    timers.setImmediate(() => {
      this.#scheduled = false;
      const chunk = this.#flowing ? this.read() : null;
      if (chunk === null) return;
      this.resume().emit("data", chunk);
    });
    return this;
  }

  pause() {
    this.#flowing = false;
    return this;
  }

  destroy() {
    this.#end(["close"]);
    return this;
  }

  pipe(target) {
    this.on("data", (chunk) => target.write(chunk)).on("end", () => target.end());
    return target;
  }

  async *[Symbol.asyncIterator]() {
    for (let chunk = this.read(); chunk !== null; chunk = this.read()) yield chunk;
  }
}

/** Writes are not buffered. */
export class Writable extends EventEmitter {
  #release;
  #encoding;

  constructor(descriptor, release, encoding) {
    super();
    this.fd = descriptor;
    this.#release = release;
    this.#encoding = encoding;
  }

  write(data, encoding, callback) {
    if (typeof encoding === "function") return this.write(data, undefined, encoding);
    writeAll(this.fd, toBytes(data, encoding ?? this.#encoding));
    if (callback) timers.setImmediate(callback);
    return true;
  }

  end(...values) {
    if (typeof values.at(-1) === "function") this.once("finish", values.pop());
    if (values[0] !== undefined) this.write(...values);
    if (this.#release) {
      this.#release();
      this.#release = undefined;
      this.fd = -1;
    }
    for (const event of ["finish", "close"]) timers.setImmediate(() => this.emit(event));
    return this;
  }
}
