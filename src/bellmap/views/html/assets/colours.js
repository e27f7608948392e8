/** @file Numbers as colours that colour-blind readers can tell apart. */

import { clamp, indices } from "bellmap/geometry.js";

/** The evenly spaced colours of each scale, from its low end to its high end. */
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

/** The colours of things that have no order, such as the lines of a chart. */
export const SERIES_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];

/** The colour of text on a light background. */
export const DARK_INK = "#1b1f27";
const LIGHT_INK = "#ffffff";
// A background that is brighter than this, out of 255, gets dark text.
const DARK_INK_BRIGHTNESS = 135;
// A scale's shades are worked out beforehand, because a map may have a million cells to colour.
const SHADE_COUNT = 256;

/** Return a colour that is written as "#rrggbb" as [red, green, blue], each from 0 to 255. */
export function rgb(hex) {
  const channels = [hex.slice(1, 3), hex.slice(3, 5), hex.slice(5, 7)];
  return channels.map((digits) => Number.parseInt(digits, 16));
}

/** Return a function from a value to its [red, green, blue] on a ramp from `low` to `high`. */
export function colourScale(ramp, [low, high]) {
  const stops = ramp.map(rgb);
  const lastShade = SHADE_COUNT - 1;
  const shades = indices(SHADE_COUNT).map((shade) => blend(stops, shade / lastShade));
  return (value) => {
    const share = high > low ? (value - low) / (high - low) : 0.5;
    if (Number.isNaN(share)) {
      return shades[0];
    }
    return shades[Math.round(lastShade * clamp(share, 0, 1))];
  };
}

/** Return the colour that lies `share` of the way along `stops`. */
function blend(stops, share) {
  const position = share * (stops.length - 1);
  const below = Math.min(Math.floor(position), stops.length - 2);
  const fraction = position - below;
  return stops[below].map((start, channel) => {
    const end = stops[below + 1][channel];
    return Math.round(start + (end - start) * fraction);
  });
}

/** Return the CSS colour of text that can be read on a background. */
export function inkOn([red, green, blue]) {
  // The weights are those of luma in ITU-R BT.601.
  const brightness = 0.299 * red + 0.587 * green + 0.114 * blue;
  return brightness > DARK_INK_BRIGHTNESS ? DARK_INK : LIGHT_INK;
}

/** Return the inline style of a table's cell whose background is the [red, green, blue] `fill`. */
export function cellStyle(fill) {
  return `background: rgb(${fill}); color: ${inkOn(fill)}`;
}
