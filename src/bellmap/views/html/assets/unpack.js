/**
 * @file Turning the arrays that packing.py compressed back into typed arrays.
 *
 * A packed array is `{packed, data}`. `packed` is a NumPy type code, and `data` is the array's
 * bytes, compressed with zlib and written in base 64.
 */

const ARRAY_TYPES = { f8: Float64Array, f4: Float32Array, i4: Int32Array, u1: Uint8Array };

/**
 * Return a copy of parsed JSON that has a typed array in place of each packed one.
 *
 * Frames repeat many of their arrays, so equal arrays are inflated once and shared through `cache`.
 */
export async function unpack(item, cache = new Map()) {
  if (item === null || typeof item !== "object") {
    return item;
  }
  if (Array.isArray(item)) {
    // A list that starts with a string holds only labels, and may be very long.
    if (typeof item[0] === "string") {
      return item;
    }
    return Promise.all(item.map((member) => unpack(member, cache)));
  }
  if (item.packed) {
    const key = item.packed + item.data;
    if (!cache.has(key)) {
      cache.set(key, inflate(item));
    }
    return cache.get(key);
  }
  const entries = Object.entries(item).map(async ([key, value]) => [
    key,
    await unpack(value, cache),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

async function inflate({ packed, data }) {
  const characters = atob(data);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < characters.length; index++) {
    bytes[index] = characters.charCodeAt(index);
  }
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  return new ARRAY_TYPES[packed](buffer);
}
