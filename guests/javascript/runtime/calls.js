// The queue of a run's tool calls and fetches, and the replies to them.
import { native } from "./native.js";

const MAX_OUTSTANDING = 256;

const outstanding = new Map();
const waiting = [];
// Those of both that have not been given up.
const unsettled = new Set();
let nextWaiting = 0;
let lastId = 0;

function sendWaiting() {
  while (nextWaiting < waiting.length && outstanding.size < MAX_OUTSTANDING) {
    const call = waiting[nextWaiting];
    waiting[nextWaiting++] = undefined;
    if (!unsettled.has(call)) continue;
    lastId = (lastId + 1) >>> 0;
    if (call.send(lastId)) {
      outstanding.set(lastId, call);
    } else {
      unsettled.delete(call);
      call.tooLarge();
    }
  }
  if (nextWaiting === waiting.length) waiting.length = nextWaiting = 0;
}

/**
 * Sends a tool call or a fetch when its turn comes. `call` has `send(id)`, which is false if the
 * message is too large, `tooLarge()` and `accept(head, body)`. Returns a way to give it up.
 */
export function startCall(call) {
  native.needLoop();
  unsettled.add(call);
  waiting.push(call);
  sendWaiting();
  return () => unsettled.delete(call);
}

export function acceptReply([id, head, body]) {
  const call = outstanding.get(id);
  if (call === undefined) return;
  outstanding.delete(id);
  sendWaiting();
  if (unsettled.delete(call)) call.accept(head, body);
}

export const callsHoldRun = () => unsettled.size > 0;

export function dropCalls() {
  outstanding.clear();
  unsettled.clear();
  waiting.length = nextWaiting = 0;
}
