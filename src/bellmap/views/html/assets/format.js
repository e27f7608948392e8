/** @file Numbers as text. They are written in English, whatever the browser's language is. */

// Numbers outside these sizes are written with an exponent, to avoid long runs of zeros.
const SMALLEST_PLAIN = 1e-4;
const LARGEST_PLAIN = 1e15;
// From this size, `formatCompact` writes 12,340 as 12.34K.
const SMALLEST_ABBREVIATED = 1e4;
// Outside these sizes, a fixed number of decimals shows only zeros, or does not fit in a cell.
const SMALLEST_FIXED_IN_CELL = 0.01;
const LARGEST_FIXED_IN_CELL = 1e7;

// Digits past this many are taken for rounding error.
const RELIABLE_DIGITS = 12;

/** The significant digits of a value that the reader may want to check, as in a table. */
export const FULL_DIGITS = 6;

/** Write a number to some significant digits, without rounding its whole part. NaN is blank. */
export function formatNumber(value, digits = 4) {
  if (Number.isNaN(value)) {
    return "";
  }
  if (!Number.isFinite(value)) {
    return value < 0 ? "-∞" : "∞";
  }
  const size = Math.abs(value);
  if (size !== 0 && (size < SMALLEST_PLAIN || size >= LARGEST_PLAIN)) {
    const rounded = Number(withoutNoise(value).toPrecision(digits));
    return rounded.toExponential().replace("+", "");
  }
  if (size >= 10 ** digits) {
    return formatFixed(value, 0);
  }
  const options = { maximumSignificantDigits: digits, minimumFractionDigits: 0 };
  return cachedFormat(`${digits} significant`, options).format(withoutNoise(value));
}

/** Drop a number's rounding error, so that a final 5 rounds one way however it was computed. */
export function withoutNoise(value) {
  return Number(value.toPrecision(RELIABLE_DIGITS));
}

function formatFixed(value, decimals) {
  const options = { maximumFractionDigits: decimals, minimumFractionDigits: decimals };
  return cachedFormat(`${decimals} decimals`, options).format(value);
}

const formats = new Map();

/** Return the format that `key` names. Each is made once, because making one is slow. */
function cachedFormat(key, options) {
  if (!formats.has(key)) {
    // With this `signDisplay`, a number that rounds to zero has no minus sign.
    formats.set(key, new Intl.NumberFormat("en", { ...options, signDisplay: "negative" }));
  }
  return formats.get(key);
}

/** Write a share of 1 as a percentage. */
export function formatPercent(share) {
  return `${formatNumber(100 * share, 3)}%`;
}

/** Write a number in few characters, with K, M, B or T for a large one. */
export function formatCompact(value) {
  const size = Math.abs(value);
  if (size >= SMALLEST_ABBREVIATED && size < LARGEST_PLAIN) {
    return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
  }
  return formatNumber(value, 4);
}

/**
 * Return a function that writes the numbers from `low` to `high` briefly enough for a cell.
 *
 * Where it can, it gives all of them the same decimals, so that the largest has `digits` digits.
 */
export function cellFormatter([low, high], digits) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (size !== 0 && size < SMALLEST_FIXED_IN_CELL) {
    return (value) => formatNumber(value, 2);
  }
  if (size >= LARGEST_FIXED_IN_CELL) {
    return formatCompact;
  }
  const wholeDigits = 1 + Math.floor(Math.log10(Math.max(size, 1)));
  const decimals = Math.max(0, digits - wholeDigits);
  return (value) => (Number.isFinite(value) ? formatFixed(value, decimals) : formatNumber(value));
}
