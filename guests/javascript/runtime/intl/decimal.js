// Exact decimal rounding. A magnitude is {digits, exponent}: a BigInt times a power of ten.

// Whether to round away from zero, given how the dropped part compares with a half.
export const ROUNDING_MODES = {
  halfExpand: (half) => half >= 0,
  halfTrunc: (half) => half > 0,
  halfEven: (half, _negative, odd) => half > 0 || (half === 0 && odd),
  halfCeil: (half, negative) => half > 0 || (half === 0 && !negative),
  halfFloor: (half, negative) => half > 0 || (half === 0 && negative),
  ceil: (_half, negative) => !negative,
  floor: (_half, negative) => negative,
  expand: () => true,
  trunc: () => false,
};

/** A number counts as the digits that it prints as, so 1.005 rounds up. */
export function magnitudeOf(text) {
  const [, whole, fraction = "", power = 0] = /(\d*)(?:\.(\d*))?(?:e(.+))?$/i.exec(text);
  return { digits: BigInt(whole + fraction), exponent: Number(power) - fraction.length };
}

export const shifted = ({ digits, exponent }, places) => ({ digits, exponent: exponent + places });

/** The power of ten of the first digit. */
export const order = ({ digits, exponent }) =>
  digits === 0n ? 0 : String(digits).length - 1 + exponent;

/** Rounds to a multiple of ten to the power `place`. */
export function rounded(magnitude, place, mode, negative) {
  if (magnitude.exponent >= place) return magnitude;
  const unit = 10n ** BigInt(place - magnitude.exponent);
  const [kept, dropped] = [magnitude.digits / unit, magnitude.digits % unit];
  const half = Math.sign(Number(2n * dropped - unit));
  const up = dropped > 0n && ROUNDING_MODES[mode](half, negative, kept % 2n === 1n);
  return { digits: up ? kept + 1n : kept, exponent: place };
}

/** The digits before and after the point, the latter without trailing zeros. */
export function split({ digits, exponent }) {
  if (digits === 0n) return ["0", ""];
  if (exponent >= 0) return [String(digits) + "0".repeat(exponent), ""];
  const text = String(digits).padStart(1 - exponent, "0");
  return [text.slice(0, exponent), text.slice(exponent).replace(/0+$/, "")];
}
