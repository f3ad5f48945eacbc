// Text to and from bytes: UTF-8, TextEncoder and TextDecoder.
import { checkOptions, invalidArgument, withCode } from "./errors.js";
import { native } from "./native.js";

const CHUNK = 8192;
const LABELS = {
  "utf-8": ["utf-8", "utf8"],
  "utf-16le": ["utf-16le", "utf-16"],
  "windows-1252": ["windows-1252", "latin1", "iso-8859-1", "ascii", "us-ascii"],
};
// What Windows-1252 has in place of U+0080 to U+009F.
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

/** A plain Uint8Array over the same memory as any buffer or view. */
export function bytesOf(data, name = "data") {
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw invalidArgument(name, "a string, Buffer, typed array or ArrayBuffer");
}

export function joinBytes(parts) {
  const joined = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

export function fromCodeUnits(units) {
  let text = "";
  for (let start = 0; start < units.length; start += CHUNK) {
    text += String.fromCharCode.apply(null, units.subarray(start, start + CHUNK));
  }
  return text;
}

export const decodeUtf16 = (bytes) =>
  fromCodeUnits(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1));

export const encodeUtf8 = (text) => native.toUtf8(text.toWellFormed());

/** How many bytes at `start` fit one UTF-8 sequence, and how many that sequence needs. */
function sequenceAt(bytes, start) {
  const lead = bytes[start];
  if (lead < 0x80) return [1, 1];
  if (lead < 0xc2 || lead > 0xf4) return [1, 0];
  const needed = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates, and all past U+10FFFF.
  let low = { 224: 0xa0, 240: 0x90 }[lead] ?? 0x80;
  let high = { 237: 0x9f, 244: 0x8f }[lead] ?? 0xbf;
  let size = 1;
  while (size < needed && bytes[start + size] >= low && bytes[start + size] <= high) {
    [low, high] = [0x80, 0xbf];
    size++;
  }
  return [size, needed];
}

/** `onInvalid` gives the text for each invalid sequence. */
export function decodeUtf8(bytes, onInvalid = () => "\ufffd") {
  // The engine's decoder is right for valid input, and leaves a trace of any other.
  const quick = native.fromUtf8(bytes);
  if (quick.isWellFormed() && !quick.includes("\ufffd")) return quick;
  let text = "";
  let validFrom = 0;
  for (let index = 0; index < bytes.length; ) {
    const [size, needed] = sequenceAt(bytes, index);
    if (size !== needed) {
      text += native.fromUtf8(bytes.subarray(validFrom, index)) + onInvalid();
      validFrom = index + size;
    }
    index += size;
  }
  return text + native.fromUtf8(bytes.subarray(validFrom));
}

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return encodeUtf8(String(text));
  }

  encodeInto(text, target) {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, target.length);
    while ((bytes[written] & 0xc0) === 0x80) written--;
    target.set(bytes.subarray(0, written));
    return { read: native.fromUtf8(bytes.subarray(0, written)).length, written };
  }
}

export class TextDecoder {
  #pending = new Uint8Array(0);
  #atStart = true;

  constructor(label = "utf-8", options = {}) {
    checkOptions("TextDecoder", options, ["fatal", "ignoreBOM"]);
    const wanted = String(label).trim().toLowerCase();
    this.encoding = Object.keys(LABELS).find((name) => LABELS[name].includes(wanted));
    if (this.encoding === undefined) {
      const known = Object.keys(LABELS).join(", ");
      const error = new RangeError(`The "${label}" encoding is not supported. Supported: ${known}`);
      throw withCode(error, "ERR_ENCODING_NOT_SUPPORTED");
    }
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
  }

  decode(input = new Uint8Array(0), options = {}) {
    checkOptions("TextDecoder.decode", options, ["stream"]);
    const fresh = bytesOf(input, "input");
    const bytes = this.#pending.length > 0 ? joinBytes([this.#pending, fresh]) : fresh;
    const end = bytes.length - (options.stream ? this.#unfinished(bytes) : 0);
    this.#pending = bytes.slice(end);
    const dropMark = this.#atStart && !this.ignoreBOM;
    this.#atStart = !options.stream || (this.#atStart && end === 0);
    const text = this.#decodeWhole(bytes.subarray(0, end));
    return dropMark && text.startsWith("\ufeff") ? text.slice(1) : text;
  }

  /** How many of the last bytes begin a character that the next chunk may complete. */
  #unfinished(bytes) {
    if (this.encoding === "utf-16le") {
      const odd = bytes.length % 2;
      return odd + ((bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? 2 : 0);
    }
    if (this.encoding !== "utf-8") return 0;
    for (let count = 1; count <= Math.min(3, bytes.length); count++) {
      const [size, needed] = sequenceAt(bytes, bytes.length - count);
      if (size === count && needed > size) return count;
    }
    return 0;
  }

  #decodeWhole(bytes) {
    const onInvalid = () => {
      if (!this.fatal) return "\ufffd";
      const error = new TypeError(`The encoded data was not valid for encoding ${this.encoding}`);
      throw withCode(error, "ERR_ENCODING_INVALID_ENCODED_DATA");
    };
    if (this.encoding === "utf-8") return decodeUtf8(bytes, onInvalid);
    if (this.encoding === "utf-16le") {
      return (
        decodeUtf16(bytes).replace(/\p{Cs}/gu, onInvalid) + (bytes.length % 2 ? onInvalid() : "")
      );
    }
    return fromCodeUnits(bytes).replace(
      /[\x80-\x9f]/g,
      (c) => WINDOWS_1252[c.charCodeAt(0) - 0x80],
    );
  }
}
