// Numbers as text, and as colours that colour-blind readers can tell apart.

export function number(value, digits = 4) {
  if (Number.isNaN(value)) return "";
  if (!Number.isFinite(value)) return value < 0 ? "-∞" : "∞";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15))
    return Number(value.toPrecision(digits)).toExponential().replace("+", "");
  return size >= 10 ** digits
    ? fixed(value, 0)
    : formatter("Significant", digits).format(value + 0);
}

const formatters = new Map();

function formatter(kind, digits, least = 0) {
  const key = `${kind} ${digits} ${least}`;
  const options = { [`maximum${kind}Digits`]: digits, minimumFractionDigits: least };
  if (!formatters.has(key))
    formatters.set(key, new Intl.NumberFormat("en", { ...options, signDisplay: "negative" }));
  return formatters.get(key);
}

export function fixed(value, decimals) {
  return formatter("Fraction", decimals, decimals).format(value);
}

export function percent(share) {
  return `${number(100 * share, 3)}%`;
}

export function compact(value) {
  const large = Math.abs(value) >= 1e4 && Math.abs(value) < 1e15;
  return large
    ? value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 })
    : number(value, 4);
}

/** Return a function that writes the numbers of a range briefly, to the same decimals. */
export function inCells([low, high], digits) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (size !== 0 && size < 0.01) return (value) => number(value, 2);
  if (size >= 1e7) return (value) => (Number.isFinite(value) ? compact(value) : number(value));
  const decimals = Math.max(0, digits - 1 - Math.floor(Math.log10(Math.max(size, 1))));
  return (value) => (Number.isFinite(value) ? fixed(value, decimals) : number(value));
}

export const RAMPS = {
  viridis: [
    "#440154",
    "#472d7b",
    "#3b528b",
    "#2c728e",
    "#21918c",
    "#28ae80",
    "#5ec962",
    "#addc30",
    "#fde725",
  ],
  blues: ["#f2f7fc", "#b5d4e9", "#539ecd", "#1764ab", "#08306b"],
  purples: ["#faf7fb", "#d0c3e2", "#9a7fc0", "#6a3d9a", "#35105e"],
};
export const SERIES = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];

export function rgb(hex) {
  return [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
}

/** Return a function from a value to [red, green, blue]. */
export function colourScale(ramp, [low, high]) {
  const stops = ramp.map(rgb);
  const shades = Array.from({ length: 256 }, (_, step) => {
    const place = (step / 255) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below].map((part, at) =>
      Math.round(part + (stops[below + 1][at] - part) * (place - below)),
    );
  });
  return (value) => {
    const share = high > low ? (value - low) / (high - low) : 0.5;
    return shades[Math.round(255 * Math.min(1, Math.max(0, share || 0)))];
  };
}

export function inkOn([red, green, blue]) {
  return 0.299 * red + 0.587 * green + 0.114 * blue > 135 ? "#1b1f27" : "#ffffff";
}
