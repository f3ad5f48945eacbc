// Node's `readline` and `readline/promises` modules, for input that is no terminal.
import { checkOptions, invalidArgument } from "./errors.js";
import { EventEmitter, watchListeners } from "./events.js";
import { throwInLoop } from "./streams.js";
import { timers } from "./timers.js";

/** Lines are read only on demand, so none is lost between two questions as it is in Node. */
class Interface extends EventEmitter {
  #lines = [];
  #partial = "";
  #paused = false;
  #scheduled = false;
  #closed = false;
  // A `for await` loop sets the pace, and the listeners get the lines as it takes them.
  #iterating = false;
  #prompt;

  constructor(options, output) {
    super();
    const settings = options?.read ? { input: options, output } : options;
    // CRLF is always one line break, whatever `crlfDelay`: there are no delays in this input.
    checkOptions("readline", settings, ["input", "output", "prompt", "terminal", "crlfDelay"]);
    if (!settings?.input?.read) throw invalidArgument("input", "process.stdin or a file's stream");
    this.input = settings.input.setEncoding("utf8");
    this.output = settings.output;
    this.#prompt = settings.prompt ?? "> ";
    this.input.on("error", (error) => this.emit("error", error));
    watchListeners(this, () => this.resume());
  }

  /** Undefined at the end of the input. `#lines` is kept last line first. */
  #nextLine() {
    while (this.#lines.length === 0 && this.#partial !== undefined) {
      const chunk = this.input.read();
      const lines = chunk === null ? [this.#partial, undefined] : chunk.split("\n");
      if (chunk !== null) lines[0] = this.#partial + lines[0];
      this.#partial = lines.pop();
      if (chunk !== null || lines[0] !== "") this.#lines = lines.reverse();
    }
    return this.#lines.pop()?.replace(/\r$/, "");
  }

  #flow() {
    this.#scheduled = false;
    while (!this.#paused && !this.#closed && !this.#iterating) {
      const line = this.#nextLine();
      if (this.input.errored) return;
      if (line === undefined) this.close();
      else this.emit("line", line);
    }
  }

  resume() {
    this.#paused = false;
    if (!this.#scheduled) timers.setImmediate(() => this.#flow());
    this.#scheduled = true;
    return this;
  }

  pause() {
    this.#paused = true;
    return this;
  }

  close() {
    if (this.#closed) return;
    this.#closed = true;
    this.emit("close");
  }

  setPrompt(prompt) {
    this.#prompt = prompt;
  }

  prompt() {
    this.output?.write(this.#prompt);
  }

  /** Without a callback it returns a promise, which rejects at the end of the input. */
  question(query, callback) {
    this.output?.write(query);
    const line = this.#closed ? undefined : this.#nextLine();
    if (line === undefined) this.close();
    if (typeof callback === "function") {
      if (line !== undefined) queueMicrotask(() => callback(line));
      return undefined;
    }
    if (line !== undefined) return Promise.resolve(line);
    return Promise.reject(new Error("readline has reached the end of its input"));
  }

  async *[Symbol.asyncIterator]() {
    this.#iterating = true;
    try {
      while (!this.#closed) {
        const line = this.#nextLine();
        if (this.input.errored) throwInLoop(this, this.input.errored);
        if (line === undefined) break;
        this.emit("line", line);
        yield line;
      }
      this.close();
    } finally {
      this.#iterating = false;
      if (!this.#closed && this.eventNames().length > 0) this.resume();
    }
  }
}

export const readline = {
  Interface,
  createInterface: (options, output) => new Interface(options, output),
};
readline.promises = readline;
