/** @file Saying where the page differs from the link that opened it. */

import { isWellFormed, sizeOfCode } from "bellmap/sketch.js";

const MAX_QUOTED_LENGTH = 24;
const MAX_LISTED = 8;
const listFormat = new Intl.ListFormat("en-GB");

/**
 * Return the sentences that say what could not be taken from a link, or null if all of it was.
 *
 * @param {URLSearchParams} parameters What the link holds.
 * @param {object} values The form's values, after it has been filled from the link.
 * @param {Setup} setup What the server offers, which playground.js describes.
 */
export function linkFaults(parameters, values, setup) {
  const faults = [];
  const code = parameters.get("map");
  if (code !== null) {
    faults.push(...mapFaults(code, setup.maxSide));
    // A link without a map only adjusts the first world, so it need not be complete.
    const missing = namesThatMatter(values, setup).filter((name) => !parameters.has(name));
    if (missing.length > 0) {
      faults.push(`It may be cut short: defaults stand in for ${listOf(missing)}.`);
    }
  }

  const unknown = [];
  for (const [name, text] of parameters) {
    if (name === "map") {
      continue;
    }
    if (!Object.hasOwn(values, name)) {
      unknown.push(quoted(name));
    } else if (!wasTaken(text, values[name])) {
      faults.push(
        `Its ${name} of ${quoted(text)} is replaced by ${values[name] ?? "the default"}.`,
      );
    }
  }
  if (unknown.length > 0) {
    faults.push(`The playground has no setting called ${listOf(unknown)}.`);
  }
  if (faults.length === 0) {
    return null;
  }
  const opening = "This link is broken, so this may not be the world that was meant.";
  return [opening, ...faults.slice(0, MAX_LISTED)].join(" ");
}

function mapFaults(code, maxSide) {
  if (code === "") {
    return ["Its map is empty, so the first map is shown."];
  }
  const faults = [];
  if (!isWellFormed(code)) {
    faults.push("Parts of its map cannot be read, and are left out.");
  }
  const { rows, cols } = sizeOfCode(code);
  if (Math.max(rows, cols) > maxSide) {
    faults.push(`Its map is cut to ${maxSide} cells a side.`);
  }
  return faults;
}

function namesThatMatter(values, setup) {
  const names = ["rows", "cols", ...Object.keys(setup.world), "mode"];
  if (values.mode === "learn") {
    names.push("learner", "steps", "seed");
  }
  return names;
}

function wasTaken(text, value) {
  if (typeof value === "number") {
    return text.trim() !== "" && Number(text) === value;
  }
  return text === (value ?? "");
}

function quoted(text) {
  const isLong = text.length > MAX_QUOTED_LENGTH;
  return isLong ? `“${text.slice(0, MAX_QUOTED_LENGTH)}…”` : `“${text}”`;
}

function listOf(names) {
  const listed = names.slice(0, MAX_LISTED);
  if (names.length > MAX_LISTED) {
    listed.push("others");
  }
  return listFormat.format(listed);
}
