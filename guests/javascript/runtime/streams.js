// Enough of Node's streams for standard input and output, and for reading and writing files.
import { asBuffer, inEncoding, toBytes } from "./buffer.js";
import { withCode } from "./errors.js";
import { EventEmitter, watchListeners } from "./events.js";
import { onDescriptor, readSome, writeAll } from "./files.js";
import { TextDecoder } from "./text.js";
import { timers } from "./timers.js";

// A multiple of 2 and 3, so that chunks of UTF-16 and Base64 can be joined.
const CHUNK = 6 << 13;

/** Runs `step`. A failure of the system's goes to the stream's listeners, not to the caller. */
export function attempt(stream, step) {
  try {
    return step();
  } catch (error) {
    if (error?.syscall === undefined) throw error;
    stream.destroy(error);
    return undefined;
  }
}

export function emitSoon(stream, event, ...values) {
  timers.setImmediate(() => stream.emit(event, ...values));
}

/** For an async iterator: its loop takes the error, so the event needs no listener. */
export function throwInLoop(emitter, error) {
  emitter.on("error", () => {});
  throw error;
}

/** Reads never wait: a run's whole input is there from its start. */
export class Readable extends EventEmitter {
  #decode = asBuffer;
  #release;
  #flowing = false;
  #scheduled = false;
  #announced = false;
  #ended = false;
  #error = null;

  /** `release` is called once the stream needs its descriptor no longer. */
  constructor(descriptor, release) {
    super();
    this.fd = descriptor;
    this.#release = release;
    watchListeners(this, (event) => {
      if (event === "data") this.resume();
      if (event === "readable") this.#announce();
    });
  }

  get errored() {
    return this.#error;
  }

  #announce() {
    if (this.#announced) return;
    this.#announced = true;
    timers.setImmediate(() => {
      this.#announced = false;
      if (!this.#ended) this.emit("readable");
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
      const bytes = attempt(this, () => readSome(this.fd, size ?? CHUNK));
      if (bytes === undefined) break;
      const chunk = this.#decode(bytes);
      if (bytes.length === 0) this.#end(["end", "close"]);
      else if (this.listenerCount("readable") > 0) this.#announce();
      if (chunk.length > 0) return chunk;
    }
    return null;
  }

  #end(events) {
    if (this.#ended) return;
    this.#ended = true;
    this.#release?.();
    for (const event of events) emitSoon(this, event);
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

  destroy(error) {
    if (error && !this.#ended) {
      this.#error = error;
      emitSoon(this, "error", error);
    }
    this.#end(["close"]);
    return this;
  }

  close(callback) {
    this.destroy();
    if (callback) timers.setImmediate(callback);
  }

  pipe(target) {
    this.on("data", (chunk) => target.write(chunk)).on("end", () => target.end());
    return target;
  }

  async *[Symbol.asyncIterator]() {
    for (let chunk = this.read(); chunk !== null; chunk = this.read()) yield chunk;
    if (this.#error) throwInLoop(this, this.#error);
  }
}

/** Writes are not buffered. Standard output lasts, so `end` closes nothing. */
export class Writable extends EventEmitter {
  #encoding;

  constructor(descriptor, encoding) {
    super();
    this.fd = descriptor;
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
    for (const event of ["finish", "close"]) emitSoon(this, event);
    return this;
  }
}

/** Owns its descriptor. */
export class FileWritable extends Writable {
  #open = true;
  #destroyed = false;
  #error;

  #release() {
    this.#open = false;
    if (this.fd >= 0) onDescriptor("close", this.fd);
    this.fd = -1;
  }

  #refuse(callback) {
    const error =
      this.#error ?? withCode(new Error("The stream is closed"), "ERR_STREAM_DESTROYED");
    if (typeof callback === "function") timers.setImmediate(callback, error);
  }

  write(...values) {
    if (!this.#destroyed) return super.write(...values);
    this.#refuse(values.at(-1));
    return false;
  }

  end(...values) {
    if (this.#destroyed) {
      this.#refuse(values.at(-1));
    } else if (!this.#open) {
      if (typeof values.at(-1) === "function") timers.setImmediate(values.pop());
      if (values[0] !== undefined) this.write(...values);
    } else {
      super.end(...values);
      this.#release();
    }
    return this;
  }

  close(callback) {
    if (this.#open) this.end();
    if (callback) timers.setImmediate(callback);
  }

  destroy(error) {
    if (!this.#open) return this;
    this.#release();
    this.#destroyed = true;
    this.#error = error;
    if (error) emitSoon(this, "error", error);
    emitSoon(this, "close");
    return this;
  }
}
