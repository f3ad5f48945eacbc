// Messages to and from the agent: see "Supervisor and agent" in docs/protocols.md.
import fs from "node:fs";
import { Socket } from "node:net";

export const SETUP = 1;
export const RUN = 2;
export const CALL = 3;
export const REPLY = 4;
export const DONE = 5;
export const PACK = 19;
export const UNPACK = 20;
export const WARM = 37;

const DESCRIPTOR = 3;
const HEADER_SIZE = 16;
const MAX_MESSAGE = 64 << 20;

const { writeSync } = fs;
const { nextTick } = process;
const pause = new Int32Array(new SharedArrayBuffer(4));
let socket;
// Whether there is a reason to wait for a message. The event loop ends a run when there is none.
let wanted = () => true;

/** Waits even if the descriptor does not block, which a child that shares it can bring about. */
export function writeAll(descriptor, bytes) {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += writeSync(descriptor, bytes, done);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(pause, 0, 0, 1);
    }
  }
}

export const fits = (head, body) =>
  Buffer.byteLength(head) + Buffer.byteLength(body) <= MAX_MESSAGE;

export function updateWaiting() {
  if (wanted()) socket.ref();
  else socket.unref();
}

/** Returns false, and sends nothing, if the message is too large. */
export function send(kind, id, head, body) {
  if (!fits(head, body)) return false;
  const sizes = [Buffer.byteLength(head), Buffer.byteLength(body)];
  const message = Buffer.allocUnsafe(HEADER_SIZE + sizes[0] + sizes[1]);
  for (const [index, number] of [kind, id, ...sizes].entries()) {
    message.writeUInt32LE(number, 4 * index);
  }
  message.write(head, HEADER_SIZE);
  message.write(body, HEADER_SIZE + sizes[0]);
  // One call that blocks, so that an interrupt cannot leave half a message.
  socket._handle.setBlocking(true);
  writeAll(DESCRIPTOR, message);
  socket._handle.setBlocking(false);
  socket.ref();
  return true;
}

export const isChannel = (handle) => handle === socket;

/** Calls `accept({kind, id, head, body})` for each message. */
export function listen(accept, isWanted) {
  const header = Buffer.alloc(HEADER_SIZE);
  let target = header;
  let filled = 0;

  function advance(count) {
    filled += count;
    if (filled < target.length) return;
    filled = 0;
    const [kind, id, headSize, bodySize] = [0, 4, 8, 12].map((at) => header.readUInt32LE(at));
    if (target === header && headSize + bodySize > 0) {
      target = Buffer.allocUnsafeSlow(headSize + bodySize);
      return;
    }
    const head = target.toString("utf8", 0, headSize);
    const body = target.toString("utf8", headSize, headSize + bodySize);
    target = header;
    // Later, so that stopping the user's code never unwinds this reader.
    nextTick(accept, { kind, id, head, body });
  }

  const buffer = Buffer.allocUnsafeSlow(1 << 16);
  function callback(size) {
    for (let start = 0; start < size; ) {
      const count = buffer.copy(target, filled, start, size);
      start += count;
      advance(count);
    }
  }

  wanted = isWanted;
  socket = new Socket({ fd: DESCRIPTOR, writable: false, onread: { buffer, callback } });
  socket.on("error", () => process.reallyExit(1)).on("end", () => process.reallyExit(0));
}
