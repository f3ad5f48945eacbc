// Percent-encoding and host names, as the WHATWG URL standard has them.
import { decodeUtf8, encodeUtf8, fromCodeUnits } from "./text.js";

// What each part of a URL escapes.
export const ESCAPED = {
  opaque: /[^ -~]/gu,
  fragment: /[^!-~]|["<>`]/gu,
  query: /[^!-~]|["#<>]/gu,
  specialQuery: /[^!-~]|["#<>']/gu,
  path: /[^!-~]|["#<>?`{}]/gu,
  user: /[^!-~]|["#<>?`{}/:;=@[\\\]^|]/gu,
  form: /[^\w*.\- ]/gu,
};

export const percentEncode = (text, escaped) =>
  text.replace(escaped, (match) => encodeUtf8(match).toHex().toUpperCase().replace(/../g, "%$&"));

export function percentDecode(text) {
  if (!text.includes("%")) return text;
  const bytes = fromCodeUnits(encodeUtf8(text)).replace(/%([0-9a-f]{2})/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return decodeUtf8(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}

/** RFC 3492, with its constants for domain names. */
function punycode(label) {
  const points = Array.from(label, (character) => character.codePointAt(0));
  const digit = (value) => "abcdefghijklmnopqrstuvwxyz0123456789"[value];
  const basic = label.replace(/\P{ASCII}/gu, "");
  let output = basic === "" ? "xn--" : `xn--${basic}-`;
  let [previous, delta, bias, done] = [128, 0, 72, basic.length];
  for (const next of [...new Set(points.filter((point) => point >= 128))].sort((a, b) => a - b)) {
    delta += (next - previous) * (done + 1);
    for (const point of points) {
      if (point < next) delta++;
      if (point !== next) continue;
      for (let rest = delta, k = 36; rest >= 0; k += 36) {
        const threshold = Math.min(Math.max(k - bias, 1), 26);
        output += digit(
          rest < threshold ? rest : threshold + ((rest - threshold) % (36 - threshold)),
        );
        rest = Math.floor((rest - threshold) / (36 - threshold));
      }
      delta = Math.floor(delta / (done === basic.length ? 700 : 2));
      delta += Math.floor(delta / ++done);
      for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
      bias += Math.floor((36 * delta) / (delta + 38));
      delta = 0;
    }
    [previous, delta] = [next + 1, delta + 1];
  }
  return output;
}

/** Takes "127.1" and "0x7f000001" too. */
function ipv4(labels) {
  const numbers = labels.map((label) => {
    if (/^0[0-7]*$/.test(label)) return Number.parseInt(label, 8);
    return /^([1-9]\d*|0x[0-9a-f]+)$/.test(label) ? Number(label) : NaN;
  });
  const last = numbers.pop();
  const valid = numbers.length < 4 && numbers.every((number) => number < 256);
  if (!valid || !(last < 256 ** (4 - numbers.length))) return undefined;
  const address = numbers.reduce((sum, number, i) => sum + number * 256 ** (3 - i), last);
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join(".");
}

function ipv6(text) {
  const pair = (high, low) => (high * 256 + Number(low)).toString(16);
  const halves = text
    .replace(/(\d+)\.(\d+)\.(\d+)\.(\d+)$/, (_, a, b, c, d) => `${pair(a, b)}:${pair(c, d)}`)
    .split("::")
    .map((half) => (half === "" ? [] : half.split(":")));
  const missing = 8 - halves.flat().length;
  if (halves.length > 2 || (halves.length === 2 ? missing < 1 : missing !== 0)) return undefined;
  const groups = [...halves[0], ...new Array(missing).fill("0"), ...(halves[1] ?? [])];
  if (!groups.every((group) => /^[0-9a-f]{1,4}$/i.test(group))) return undefined;
  const full = groups.map((group) => Number.parseInt(group, 16).toString(16)).join(":");
  const [longest] = (full.match(/\b0(:0)+\b/g) ?? []).sort((a, b) => b.length - a.length);
  return `[${longest ? full.replace(new RegExp(`(^|:)${longest}(:|$)`), "::") : full}]`;
}

/** The host's canonical form, or undefined if it is invalid. */
export function parseHost(text, special) {
  if (text.startsWith("[")) return text.endsWith("]") ? ipv6(text.slice(1, -1)) : undefined;
  const name = special ? percentDecode(text).normalize("NFKC").toLowerCase() : text;
  if (/[\p{Cc} #/:<>?@[\\\]^|]/u.test(name) || (special && name.includes("%"))) return undefined;
  if (!special) return percentEncode(name, ESCAPED.opaque);
  const labels = name.replace(/\.$/, "").split(".");
  if (/^(\d+|0x[0-9a-f]*)$/.test(labels.at(-1))) return ipv4(labels);
  return name.replace(/[^.]+/g, (label) => (/\P{ASCII}/u.test(label) ? punycode(label) : label));
}
