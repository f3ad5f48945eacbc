// MD5 (RFC 1321), and SHA-1 and SHA-2 (FIPS 180-4). Each takes all its input at once.

const rotateLeft = (word, count) => (word << count) | (word >>> (32 - count));
const rotateRight = (word, count) => (word >>> count) | (word << (32 - count));

/** The message, a 1 bit, zeros, and its length in bits, filling whole blocks. */
function padded(bytes, blockSize, littleEndian) {
  const size = Math.ceil((bytes.length + 1 + blockSize / 8) / blockSize) * blockSize;
  const message = new Uint8Array(size);
  message.set(bytes);
  message[bytes.length] = 0x80;
  const view = new DataView(message.buffer);
  view.setBigUint64(size - 8, BigInt(bytes.length) * 8n, littleEndian);
  return view;
}

/** The bytes of an array of words. WebAssembly stores them little-endian. */
const bigEndian = (words) => new Uint8Array(words.toReversed().buffer).reverse();

function addTo(state, words) {
  words.forEach((word, i) => {
    state[i] += word;
  });
}

const START = [0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0];
const SINES = Int32Array.from({ length: 64 }, (_, i) => Math.abs(Math.sin(i + 1)) * 2 ** 32);
const MD5_SHIFTS = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21];
const MD5_WORDS = SINES.map((_, i) => [i, 5 * i + 1, 3 * i + 5, 7 * i][i >> 4] % 16);

function md5(bytes) {
  const view = padded(bytes, 64, true);
  const state = Int32Array.from(START.slice(0, 4));
  for (let block = 0; block < view.byteLength; block += 64) {
    let [a, b, c, d] = state;
    for (let i = 0; i < 64; i++) {
      let mixed;
      if (i < 16) mixed = (b & c) | (~b & d);
      else if (i < 32) mixed = (d & b) | (~d & c);
      else mixed = i < 48 ? b ^ c ^ d : c ^ (b | ~d);
      const sum = a + mixed + SINES[i] + view.getInt32(block + 4 * MD5_WORDS[i], true);
      a = d;
      d = c;
      c = b;
      b = (b + rotateLeft(sum, MD5_SHIFTS[4 * (i >> 4) + (i % 4)])) | 0;
    }
    addTo(state, [a, b, c, d]);
  }
  return new Uint8Array(state.buffer);
}

function sha1(bytes) {
  const view = padded(bytes, 64, false);
  const state = Int32Array.from(START);
  const w = new Int32Array(80);
  for (let block = 0; block < view.byteLength; block += 64) {
    let [a, b, c, d, e] = state;
    for (let i = 0; i < 80; i++) {
      if (i < 16) w[i] = view.getInt32(block + 4 * i);
      else w[i] = rotateLeft(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
      let mixed;
      if (i < 20) mixed = ((b & c) | (~b & d)) + 0x5a827999;
      else if (i >= 40 && i < 60) mixed = ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
      else mixed = (b ^ c ^ d) + (i < 40 ? 0x6ed9eba1 : 0xca62c1d6);
      const next = (rotateLeft(a, 5) + mixed + e + w[i]) | 0;
      e = d;
      d = c;
      c = rotateLeft(b, 30);
      b = a;
      a = next;
    }
    addTo(state, [a, b, c, d, e]);
  }
  return bigEndian(state);
}

/** SHA-2's constants: the first 64 bits after the point of the roots of the first primes. */
function rootFractions(count, degree) {
  const primes = [];
  for (let n = 2n; primes.length < count; n++) if (primes.every((p) => n % p > 0n)) primes.push(n);
  return BigUint64Array.from(primes, (prime) => {
    let root = 0n;
    for (let bit = 1n << 70n; bit > 0n; bit >>= 1n) {
      if ((root | bit) ** degree <= prime << (64n * degree)) root |= bit;
    }
    return root;
  });
}

const SQUARE_ROOTS = rootFractions(16, 2n);
const CUBE_ROOTS = rootFractions(80, 3n);
const halves = (words, shift) =>
  Int32Array.from(words, (word) => Number(BigInt.asIntN(32, word >> shift)));
const ROUNDS_256 = halves(CUBE_ROOTS, 32n);

function sha256(bytes, start) {
  const view = padded(bytes, 64, false);
  const state = start.slice();
  const w = new Int32Array(64);
  for (let block = 0; block < view.byteLength; block += 64) {
    for (let i = 0; i < 16; i++) w[i] = view.getInt32(block + 4 * i);
    for (let i = 16; i < 64; i++) {
      const x = w[i - 15];
      const y = w[i - 2];
      w[i] = w[i - 16] + w[i - 7] + (rotateRight(x, 7) ^ rotateRight(x, 18) ^ (x >>> 3));
      w[i] += rotateRight(y, 17) ^ rotateRight(y, 19) ^ (y >>> 10);
    }
    let [a, b, c, d, e, f, g, h] = state;
    for (let i = 0; i < 64; i++) {
      const sumE = rotateRight(e, 6) ^ rotateRight(e, 11) ^ rotateRight(e, 25);
      const sumA = rotateRight(a, 2) ^ rotateRight(a, 13) ^ rotateRight(a, 22);
      const first = h + sumE + ((e & f) ^ (~e & g)) + ROUNDS_256[i] + w[i];
      const second = sumA + ((a & b) ^ (a & c) ^ (b & c));
      h = g;
      g = f;
      f = e;
      e = (d + first) | 0;
      d = c;
      c = b;
      b = a;
      a = (first + second) | 0;
    }
    addTo(state, [a, b, c, d, e, f, g, h]);
  }
  return bigEndian(state);
}

// Bits past the 64th are left to fall off when a word is stored.
const rotate64 = (word, count) => (word >> count) | (word << (64n - count));

function sha512(bytes, start) {
  const view = padded(bytes, 128, false);
  const state = start.slice();
  const w = new BigUint64Array(80);
  for (let block = 0; block < view.byteLength; block += 128) {
    for (let i = 0; i < 16; i++) w[i] = view.getBigUint64(block + 8 * i);
    for (let i = 16; i < 80; i++) {
      const [x, y] = [w[i - 15], w[i - 2]];
      w[i] = w[i - 16] + w[i - 7] + (rotate64(x, 1n) ^ rotate64(x, 8n) ^ (x >> 7n));
      w[i] += rotate64(y, 19n) ^ rotate64(y, 61n) ^ (y >> 6n);
    }
    const working = state.slice();
    for (let i = 0; i < 80; i++) {
      const [a, b, c, d, e, f, g, h] = working;
      const sumE = rotate64(e, 14n) ^ rotate64(e, 18n) ^ rotate64(e, 41n);
      const sumA = rotate64(a, 28n) ^ rotate64(a, 34n) ^ rotate64(a, 39n);
      const first = h + sumE + ((e & f) ^ (~e & g)) + CUBE_ROOTS[i] + w[i];
      working.set([first + sumA + ((a & b) ^ (a & c) ^ (b & c)), a, b, c, d + first, e, f, g]);
    }
    addTo(state, working);
  }
  return bigEndian(state);
}

const [FIRST_ROOTS, LATER_ROOTS] = [SQUARE_ROOTS.slice(0, 8), SQUARE_ROOTS.slice(8)];
const [START_256, START_224] = [halves(FIRST_ROOTS, 32n), halves(LATER_ROOTS, 0n)];

export const HASHES = {
  __proto__: null,
  md5: { blockSize: 64, digest: md5 },
  sha1: { blockSize: 64, digest: sha1 },
  sha224: { blockSize: 64, digest: (bytes) => sha256(bytes, START_224).slice(0, 28) },
  sha256: { blockSize: 64, digest: (bytes) => sha256(bytes, START_256) },
  sha384: { blockSize: 128, digest: (bytes) => sha512(bytes, LATER_ROOTS).slice(0, 48) },
  sha512: { blockSize: 128, digest: (bytes) => sha512(bytes, FIRST_ROOTS) },
};
