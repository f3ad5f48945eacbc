// Node's Buffer.
import { invalidArgument, withCode } from "./errors.js";
import { CUSTOM, showBytes } from "./inspect.js";
import { bytesOf, decodeUtf8, decodeUtf16, encodeUtf8, fromCodeUnits, joinBytes } from "./text.js";

function toCodeUnits(text, Units) {
  const units = new Units(text.length);
  for (let i = 0; i < text.length; i++) units[i] = text.charCodeAt(i);
  return bytesOf(units);
}

// Like Node, these skip what is not Base64, and stop at what is not hexadecimal.
function fromBase64(text) {
  const standard = text.split("=", 1)[0].replaceAll("-", "+").replaceAll("_", "/");
  const digits = standard.replace(/[^A-Za-z0-9+/]+/g, "");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

function fromHex(text) {
  const end = text.search(/[^0-9a-f]|$/i);
  return Uint8Array.fromHex(text.slice(0, end - (end % 2)));
}

const latin1 = { encode: (text) => toCodeUnits(text, Uint8Array), decode: fromCodeUnits };
const utf16le = { encode: (text) => toCodeUnits(text, Uint16Array), decode: decodeUtf16 };
const CODECS = {
  __proto__: null,
  utf8: { encode: encodeUtf8, decode: decodeUtf8 },
  hex: { encode: fromHex, decode: (bytes) => bytes.toHex() },
  base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
  base64url: {
    encode: fromBase64,
    decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
  },
  ascii: { ...latin1, decode: (bytes) => fromCodeUnits(bytes.map((byte) => byte & 0x7f)) },
  latin1,
  binary: latin1,
  utf16le,
  ucs2: utf16le,
};

const findCodec = (encoding) => CODECS[String(encoding).toLowerCase().replace("-", "")];

function codec(encoding) {
  const found = findCodec(encoding ?? "utf8");
  if (found !== undefined) return found;
  throw withCode(new TypeError(`Unknown encoding: ${encoding}`), "ERR_UNKNOWN_ENCODING");
}

export const toBytes = (data, encoding) =>
  typeof data === "string" ? codec(encoding).encode(data) : bytesOf(data);

export const asBuffer = (bytes) => new Buffer(bytes.buffer, bytes.byteOffset, bytes.length);

/** Text if there is an encoding, else a Buffer, as Node's functions return. */
export const inEncoding = (bytes, encoding) =>
  encoding && encoding !== "buffer" ? codec(encoding).decode(bytes) : asBuffer(bytes);

const outOfRange = (name) =>
  withCode(new RangeError(`The value of "${name}" is out of range`), "ERR_OUT_OF_RANGE");

export class Buffer extends Uint8Array {
  static from(source, encodingOrOffset, length) {
    if (typeof source === "string") return asBuffer(toBytes(source, encodingOrOffset));
    if (source instanceof ArrayBuffer) return new Buffer(source, encodingOrOffset, length);
    if (source?.type === "Buffer" && Array.isArray(source.data)) return new Buffer(source.data);
    if (typeof source === "object" && source?.length !== undefined) return new Buffer(source);
    throw invalidArgument("source", "a string, Buffer, ArrayBuffer or array");
  }

  static alloc(size, fill, encoding) {
    if (typeof size !== "number") throw invalidArgument("size", "a number");
    return fill === undefined ? new Buffer(size) : new Buffer(size).fill(fill, 0, size, encoding);
  }

  static allocUnsafe(size) {
    return Buffer.alloc(size);
  }

  static concat(parts, length) {
    const joined = asBuffer(joinBytes(parts.map((part) => bytesOf(part, "list"))));
    if (length === undefined) return joined;
    const sized = new Buffer(length);
    joined.copy(sized);
    return sized;
  }

  static byteLength(data, encoding) {
    return toBytes(data, encoding).length;
  }

  static isBuffer(value) {
    return value instanceof Buffer;
  }

  static isEncoding(encoding) {
    return findCodec(encoding) !== undefined;
  }

  static compare(a, b) {
    for (let i = 0; i < a.length && i < b.length; i++) {
      if (a[i] !== b[i]) return Math.sign(a[i] - b[i]);
    }
    return Math.sign(a.length - b.length);
  }

  toString(encoding, start, end) {
    return codec(encoding).decode(bytesOf(this).subarray(start, end));
  }

  toJSON() {
    return { type: "Buffer", data: [...this] };
  }

  equals(other) {
    return this.compare(other) === 0;
  }

  compare(other, otherStart, otherEnd, start, end) {
    return Buffer.compare(this.subarray(start, end), bytesOf(other).subarray(otherStart, otherEnd));
  }

  slice(start, end) {
    return this.subarray(start, end);
  }

  copy(target, targetStart = 0, start = 0, end = this.length) {
    const part = this.subarray(start, Math.min(end, start + target.length - targetStart));
    target.set(part, targetStart);
    return part.length;
  }

  write(text, ...rest) {
    const encoding = rest.find((value) => typeof value === "string");
    const [offset = 0, length = this.length] = rest.filter((value) => typeof value === "number");
    const bytes = asBuffer(toBytes(text, encoding));
    let end = Math.min(length, this.length - offset);
    while (codec(encoding) === CODECS.utf8 && (bytes[end] & 0xc0) === 0x80) end--;
    return bytes.copy(this, offset, 0, end);
  }

  fill(value, ...rest) {
    const encoding = rest.find((item) => typeof item === "string");
    const [start = 0, end = this.length] = rest.filter((item) => typeof item === "number");
    if (typeof value === "number") return super.fill(value, start, end);
    const pattern = toBytes(value, encoding);
    for (let i = start; i < end; i++) this[i] = pattern[(i - start) % pattern.length];
    return this;
  }

  indexOf(value, from, encoding) {
    if (typeof value === "number") return super.indexOf(value, from);
    if (typeof from === "string") return this.indexOf(value, 0, from);
    const start = from < 0 ? this.length + from : from;
    return fromCodeUnits(this).indexOf(fromCodeUnits(toBytes(value, encoding)), start);
  }

  lastIndexOf(value, from = this.length, encoding = undefined) {
    if (typeof value === "number") return super.lastIndexOf(value, from);
    if (typeof from === "string") return this.lastIndexOf(value, this.length, from);
    const start = from < 0 ? this.length + from : from;
    return fromCodeUnits(this).lastIndexOf(fromCodeUnits(toBytes(value, encoding)), start);
  }

  includes(value, from, encoding) {
    return this.indexOf(value, from, encoding) !== -1;
  }

  [CUSTOM]() {
    return `<Buffer ${showBytes(this)}>`;
  }
}

/** Adds a pair such as readUInt16LE and writeUInt16LE, which use DataView's methods for `type`. */
function defineAccessors(name, type, littleEndian) {
  const size = Number(type.match(/\d+/)[0]) / 8;
  const view = (buffer, offset) => {
    if (!(offset >= 0 && offset + size <= buffer.length)) throw outOfRange("offset");
    return new DataView(buffer.buffer, buffer.byteOffset + offset, size);
  };
  const values = 2n ** BigInt(8 * size);
  const lowest = type.includes("Uint") ? 0n : -values / 2n;
  function read(offset = 0) {
    return view(this, offset)[`get${type}`](0, littleEndian);
  }
  function write(value, offset = 0) {
    const isInteger = !type.startsWith("Float");
    if (isInteger && (value < lowest || value >= lowest + values)) throw outOfRange("value");
    view(this, offset)[`set${type}`](0, value, littleEndian);
    return offset + size;
  }
  for (const [verb, value] of Object.entries({ read, write })) {
    Object.defineProperty(Buffer.prototype, verb + name, { value, writable: true });
  }
}

for (const type of "Int8 Uint8 Int16 Uint16 Int32 Uint32 BigInt64 BigUint64 Float32 Float64".split(
  " ",
)) {
  const base = { Float32: "Float", Float64: "Double" }[type] ?? type;
  for (const name of new Set([base, base.replace("Uint", "UInt")])) {
    for (const order of type.endsWith("8") ? [""] : ["LE", "BE"]) {
      defineAccessors(name + order, type, order === "LE");
    }
  }
}
