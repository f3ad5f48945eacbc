// Timers, which belong to the run that set them.
import { invalidArgument } from "./errors.js";
import { native } from "./native.js";

const MAX_DELAY = 2 ** 31 - 1;

const active = new Map();
// A binary heap of {due, order, timer}. A cleared timer's entry stays until it reaches the top.
const queue = [];
let lastId = 0;
let lastOrder = 0;
let holding = 0; // How many active timers keep the run going.

const isBefore = (a, b) => a.due < b.due || (a.due === b.due && a.order < b.order);

function push(entry) {
  let index = queue.length;
  while (index > 0 && isBefore(entry, queue[(index - 1) >> 1])) {
    queue[index] = queue[(index - 1) >> 1];
    index = (index - 1) >> 1;
  }
  queue[index] = entry;
}

function pop() {
  const last = queue.pop();
  let index = 0;
  for (let child = 1; child < queue.length; child = 2 * index + 1) {
    if (child + 1 < queue.length && isBefore(queue[child + 1], queue[child])) child++;
    if (!isBefore(queue[child], last)) break;
    queue[index] = queue[child];
    index = child;
  }
  if (index < queue.length) queue[index] = last;
}

export class Timeout {
  #id = ++lastId;
  #holds = true;
  #order = 0;
  #action;
  #delay;
  #repeats;

  constructor(action, delay, repeats) {
    this.#action = action;
    this.#delay = delay;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh() {
    native.needLoop();
    this.close();
    active.set(this.#id, this);
    if (this.#holds) holding++;
    this.#order = ++lastOrder;
    push({ due: native.now() + this.#delay, order: this.#order, timer: this });
    return this;
  }

  close() {
    if (active.delete(this.#id) && this.#holds) holding--;
    return this;
  }

  ref() {
    return this.#hold(true);
  }

  unref() {
    return this.#hold(false);
  }

  hasRef() {
    return this.#holds;
  }

  #hold(holds) {
    if (active.has(this.#id) && holds !== this.#holds) holding += holds ? 1 : -1;
    this.#holds = holds;
    return this;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }

  /** Milliseconds until the next timer is due. */
  static timeToNext() {
    while (queue.length > 0) {
      const { due, order, timer } = queue[0];
      if (active.has(timer.#id) && order === timer.#order) return Math.max(due - native.now(), 0);
      pop();
    }
    return Infinity;
  }

  static fireNextIfDue() {
    if (Timeout.timeToNext() > 0) return;
    const { timer } = queue[0];
    pop();
    if (timer.#repeats) timer.refresh();
    else timer.close();
    timer.#action();
  }
}

function start(callback, delay, values, repeats) {
  if (typeof callback !== "function") throw invalidArgument("callback", "a function");
  const timer = new Timeout(() => callback.apply(timer, values), delay, repeats);
  return timer;
}

const inRange = (delay) => (delay >= 1 && delay <= MAX_DELAY ? Number(delay) : 1);

function clearTimeout(timer) {
  active.get(Number(timer))?.close();
}

export const timers = {
  setTimeout: (callback, delay, ...values) => start(callback, inRange(delay), values, false),
  setInterval: (callback, delay, ...values) => start(callback, inRange(delay), values, true),
  setImmediate: (callback, ...values) => start(callback, 0, values, false),
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: clearTimeout,
};

export const timersHoldRun = () => holding > 0;

export function dropTimers() {
  active.clear();
  queue.length = 0;
  holding = 0;
}
