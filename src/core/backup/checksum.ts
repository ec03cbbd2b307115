const float = new Float64Array(1);
const words = new Uint32Array(float.buffer);

function mix(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

function mixText(seed: number, text: string): number {
  let hash = mix(seed, text.length);
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return hash;
}

/**
 * Notices accidental damage. It covers the values, not the text, so that an editor may re-indent a backup, reorder its
 * properties or compose its accents another way.
 */
export function checksumOf(value: unknown, seed = 1): number {
  if (typeof value === "number") {
    float[0] = value + 0;
    return mix(mix(seed, words[0] ?? 0), words[1] ?? 0);
  }
  if (typeof value !== "object" || value === null) return mixText(seed, String(value).normalize());
  if (Array.isArray(value)) return value.reduce((hash: number, entry) => checksumOf(entry, hash), mix(seed, 2));
  let sum = mix(seed, 3);
  for (const name in value) {
    const entry: unknown = Reflect.get(value, name);
    if (entry !== undefined) sum = (sum + checksumOf(entry, mixText(seed, name))) | 0;
  }
  return sum;
}
