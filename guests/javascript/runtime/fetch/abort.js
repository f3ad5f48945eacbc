// AbortController and AbortSignal. A signal has the one event, "abort".
import { checkOptions, invalidArgument } from "../errors.js";
import { CUSTOM } from "../inspect.js";
import { timers } from "../timers.js";

const INTERNAL = Symbol("internal");

let abort;

export class AbortSignal {
  #aborted = false;
  #reason;
  #listeners = new Set();
  onabort = null;

  constructor(key) {
    if (key !== INTERNAL) throw new TypeError("Illegal constructor: use an AbortController");
  }

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.#aborted) return signal;
      signal.#aborted = true;
      signal.#reason = reason;
      const event = { type: "abort", target: signal, currentTarget: signal };
      for (const listener of [signal.onabort, ...signal.#listeners]) {
        try {
          if (typeof listener === "function") listener.call(signal, event);
          else listener?.handleEvent(event);
        } catch (error) {
          // One listener's failure must not keep the others from hearing.
          queueMicrotask(() => {
            throw error;
          });
        }
      }
      signal.#listeners.clear();
      return signal;
    };
  }

  static abort(reason) {
    return abort(new AbortSignal(INTERNAL), reason);
  }

  static timeout(delay) {
    if (typeof delay !== "number" || !(delay >= 0)) throw invalidArgument("delay", "0 or more");
    const signal = new AbortSignal(INTERNAL);
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    timers.setTimeout(() => abort(signal, reason), Math.min(delay, 2 ** 31 - 1)).unref();
    return signal;
  }

  static any(sources) {
    const signal = new AbortSignal(INTERNAL);
    for (const source of sources) {
      if (source.aborted) return abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#aborted;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.#aborted) throw this.#reason;
  }

  addEventListener(type, listener, options) {
    if (typeof options === "object") checkOptions("addEventListener", options, ["once"]);
    if (type === "abort") this.#listeners.add(listener);
  }

  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }

  [CUSTOM]() {
    return `AbortSignal { aborted: ${this.#aborted} }`;
  }
}

export class AbortController {
  #signal = new AbortSignal(INTERNAL);

  get signal() {
    return this.#signal;
  }

  abort(reason) {
    abort(this.#signal, reason);
  }
}
