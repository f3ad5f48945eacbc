// Gives the modules that are shared with the QuickJS guest what its C functions give them there.
import { inspect, types } from "node:util";
import { CALL, send } from "./channel.js";

const LONE_SURROGATE = /(\p{Cs})/gu;
const OWN_FOLDERS = ["./", "../javascript/"].map((name) => new URL(name, import.meta.url).href);
const CLASSES = Object.entries({
  Set: types.isSet,
  Map: types.isMap,
  Uint8Array: types.isUint8Array,
  ArrayBuffer: types.isArrayBuffer,
  Date: types.isDate,
  Error: types.isNativeError,
});

// Node 18 lacks these two.
for (const [name, value] of Object.entries({
  isWellFormed() {
    return String(this).search(LONE_SURROGATE) < 0;
  },
  toWellFormed() {
    return String(this).replace(LONE_SURROGATE, "\ufffd");
  },
})) {
  if (name in String.prototype) continue;
  Object.defineProperty(String.prototype, name, { value, writable: true, configurable: true });
}

const asBuffer = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** A lone surrogate takes three bytes, like its neighbours in Unicode. */
function toUtf8(text) {
  const parts = text.split(LONE_SURROGATE).map((part, index) => {
    if (index % 2 === 0) return Buffer.from(part);
    const unit = part.charCodeAt(0);
    return Buffer.of(0xed, 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f));
  });
  return Buffer.concat(parts);
}

function fromUtf8(given) {
  const bytes = asBuffer(given);
  let text = "";
  let start = 0;
  for (let at = bytes.indexOf(0xed); at >= 0; at = bytes.indexOf(0xed, at + 1)) {
    if (!(bytes[at + 1] >= 0xa0)) continue;
    const unit = 0xd000 | ((bytes[at + 1] & 0x3f) << 6) | (bytes[at + 2] & 0x3f);
    text += bytes.toString("utf8", start, at) + String.fromCharCode(unit);
    start = at + 3;
  }
  return text + bytes.toString("utf8", start);
}

globalThis.native = {
  classOf: (value) => CLASSES.find(([, test]) => test(value))?.[0],
  toUtf8,
  fromUtf8,
  toBase64: (bytes) => asBuffer(bytes).toString("base64"),
  // A copy, because a small Buffer shares its memory with others.
  fromBase64: (text) => new Uint8Array(Buffer.from(text, "base64")),
  inspect: (value, options) => inspect(value, { depth: 2, ...options }),
  isHiddenFrame: (line) =>
    /[( ]node:|\(<anonymous>\)$|\(index \d+\)$/.test(line) ||
    OWN_FOLDERS.some((folder) => line.includes(folder)),
  isOutOfMemory: (error) =>
    error instanceof RangeError &&
    /^(Invalid string length|Array buffer allocation failed)/.test(error.message),
  sendCall: (id, tool, body) => send(CALL, id, tool, body),
  // Every run here ends through the event loop.
  needLoop() {},
};
