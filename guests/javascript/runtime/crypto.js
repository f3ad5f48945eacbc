// Random numbers and hashes, under both Node's names and the web's.
import { asBuffer, inEncoding, toBytes } from "./buffer.js";
import { checkOptions, invalidArgument } from "./errors.js";
import { HASHES } from "./hashes.js";
import { native } from "./native.js";
import { bytesOf, joinBytes } from "./text.js";
import { timers } from "./timers.js";

function hashNamed(name) {
  const hash = HASHES[String(name).toLowerCase().replace("-", "")];
  if (hash !== undefined) return hash;
  const known = Object.keys(HASHES).join(", ");
  throw new Error(`The digest "${name}" is not supported in this sandbox. Supported: ${known}`);
}

class Hash {
  #parts = [];
  #digest;

  constructor(digest) {
    this.#digest = digest;
  }

  #unfinished() {
    if (this.#parts === undefined) throw new Error("Digest already called");
    return this.#parts;
  }

  update(data, encoding) {
    this.#unfinished().push(toBytes(data, encoding).slice());
    return this;
  }

  digest(encoding) {
    const message = joinBytes(this.#unfinished());
    this.#parts = undefined;
    return inEncoding(this.#digest(message), encoding);
  }
}

function createHash(name, options) {
  checkOptions("createHash", options, []);
  return new Hash(hashNamed(name).digest);
}

function createHmac(name, secret, options) {
  checkOptions("createHmac", options, []);
  const { blockSize, digest } = hashNamed(name);
  const given = toBytes(secret);
  const key = new Uint8Array(blockSize);
  key.set(given.length > blockSize ? digest(given) : given);
  const keyed = (mask, message) => digest(joinBytes([key.map((byte) => byte ^ mask), message]));
  return new Hash((message) => keyed(0x5c, keyed(0x36, message)));
}

function getRandomValues(array) {
  if (!/^(Big)?(Ui|I)nt/.test(native.classOf(array))) {
    throw invalidArgument("array", "an integer typed array");
  }
  native.fillRandom(bytesOf(array));
  return array;
}

function deliver(value, callback) {
  if (callback === undefined) return value;
  timers.setImmediate(callback, null, value);
}

const randomBytes = (size, callback) =>
  deliver(asBuffer(getRandomValues(new Uint8Array(size))), callback);

function randomUUID() {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function randomInt(low, high, callback) {
  if (typeof high !== "number") return randomInt(0, low, high);
  const range = high - low;
  if (!Number.isSafeInteger(low) || !Number.isSafeInteger(high) || range < 1 || range > 2 ** 48) {
    throw new RangeError("randomInt needs integers, with max above min by at most 2^48");
  }
  // Draws from the last, incomplete multiple of the range would favour small numbers.
  let draw;
  do draw = Number.parseInt(randomBytes(6).toHex(), 16);
  while (draw >= 2 ** 48 - (2 ** 48 % range));
  return deliver(low + (draw % range), callback);
}

function timingSafeEqual(first, second) {
  const [a, b] = [bytesOf(first), bytesOf(second)];
  if (a.length !== b.length) throw new RangeError("Input buffers must have the same byte length");
  return a.reduce((difference, byte, i) => difference | (byte ^ b[i]), 0) === 0;
}

export const crypto = {
  createHash,
  createHmac,
  getHashes: () => Object.keys(HASHES),
  getRandomValues,
  hash: (name, data, encoding = "hex") => createHash(name).update(data).digest(encoding),
  randomBytes,
  randomInt,
  randomUUID,
  subtle: {
    digest: async (name, data) => hashNamed(name?.name ?? name).digest(bytesOf(data)).buffer,
  },
  timingSafeEqual,
};
crypto.webcrypto = crypto;
