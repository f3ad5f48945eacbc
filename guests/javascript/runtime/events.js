// Node's `events` module.
import { invalidArgument, isError } from "./errors.js";

// Kept outside the emitters, so that they work when made without `new`, as by `util.inherits`.
const tables = new WeakMap();

function tableOf(emitter) {
  if (!tables.has(emitter)) tables.set(emitter, new Map());
  return tables.get(emitter);
}

const entriesOf = (emitter, event) => tableOf(emitter).get(event) ?? [];

function setEntries(emitter, event, entries) {
  if (entries.length > 0) tableOf(emitter).set(event, entries);
  else tableOf(emitter).delete(event);
  return emitter;
}

function add(emitter, event, entry, first) {
  if (typeof entry.listener !== "function") throw invalidArgument("listener", "a function");
  emitter.emit("newListener", event, entry.listener);
  const others = entriesOf(emitter, event);
  return setEntries(emitter, event, first ? [entry, ...others] : [...others, entry]);
}

function remove(emitter, event, entry) {
  const others = entriesOf(emitter, event).filter((other) => other !== entry);
  setEntries(emitter, event, others).emit("removeListener", event, entry.listener);
}

export function EventEmitter() {}

Object.assign(EventEmitter.prototype, {
  on(event, listener) {
    return add(this, event, { listener }, false);
  },
  once(event, listener) {
    return add(this, event, { listener, once: true }, false);
  },
  prependListener(event, listener) {
    return add(this, event, { listener }, true);
  },
  prependOnceListener(event, listener) {
    return add(this, event, { listener, once: true }, true);
  },
  off(event, listener) {
    const entry = entriesOf(this, event).findLast((other) => other.listener === listener);
    if (entry !== undefined) remove(this, event, entry);
    return this;
  },
  removeAllListeners(event) {
    if (event !== undefined) return setEntries(this, event, []);
    tables.delete(this);
    return this;
  },
  emit(event, ...values) {
    const entries = entriesOf(this, event);
    if (event === "error" && entries.length === 0) {
      throw isError(values[0]) ? values[0] : new Error(`Unhandled error: ${values[0]}`);
    }
    for (const entry of entries) {
      if (entry.once) remove(this, event, entry);
      entry.listener.apply(this, values);
    }
    return entries.length > 0;
  },
  listeners(event) {
    return entriesOf(this, event).map(({ listener }) => listener);
  },
  listenerCount(event) {
    return entriesOf(this, event).length;
  },
  eventNames() {
    return [...tableOf(this).keys()];
  },
  // Node's maximum only triggers a warning, and there is none here to silence.
  setMaxListeners() {
    return this;
  },
});
EventEmitter.prototype.addListener = EventEmitter.prototype.on;
EventEmitter.prototype.removeListener = EventEmitter.prototype.off;

EventEmitter.EventEmitter = EventEmitter;
EventEmitter.once = (emitter, event) =>
  new Promise((resolve, reject) => {
    if (event !== "error") emitter.once("error", reject);
    emitter.once(event, (...values) => {
      emitter.off("error", reject);
      resolve(values);
    });
  });

/** Calls `notify(event)` whenever a listener is about to be added to `emitter`. */
export function watchListeners(emitter, notify) {
  const value = function emit(event, ...values) {
    if (event === "newListener") notify(values[0]);
    return EventEmitter.prototype.emit.call(this, event, ...values);
  };
  Object.defineProperty(emitter, "emit", { value, writable: true, configurable: true });
}
