import { DAY_MS, HOUR_MS, QUARTER_MS, quarterStart } from "../src/core/utilities/time";

export const USE_PATTERNS = ["steady", "weekdays", "bursty", "growing"] as const;
export type UsePattern = (typeof USE_PATTERNS)[number];

/** Numbers in [0, 1) that depend only on the seed: a counter through an integer hash. */
export function seededRandom(seed: number): () => number {
  let counter = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

interface Use {
  pattern: UsePattern;
  seed: number;
  startAt: number;
  days: number;
  utcOffsetMs: number;
}

/** Whole credits for each quarter hour, from the one that holds `startAt`. */
export function simulateUse({ pattern, seed, startAt, days, utcOffsetMs }: Use): Float64Array {
  const random = seededRandom(seed);
  const between = (low: number, high: number) => low + random() * (high - low);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const noise = (spread: number) => Math.exp(spread * normal() - spread ** 2 / 2);

  const creditsPerDay = between(50, 600);
  const daySpread = between(0.1, 0.3);
  const growthPerDay = pattern === "growing" ? between(0.01, 0.04) : 0;
  const opensHour = Math.floor(between(7, 11));
  const openHours = pattern === "weekdays" ? 9 : 24;

  let dayFactor = noise(daySpread);
  let burstQuartersLeft = 0;
  return Float64Array.from({ length: (days * DAY_MS) / QUARTER_MS }, (_, index) => {
    const local = new Date(quarterStart(startAt) + index * QUARTER_MS + utcOffsetMs);
    if (local.getTime() % DAY_MS === 0) dayFactor = noise(daySpread);
    let factor = dayFactor * Math.exp((growthPerDay * index * QUARTER_MS) / DAY_MS);
    if (pattern === "weekdays") {
      const hoursOpen = local.getUTCHours() - opensHour;
      if (local.getUTCDay() % 6 === 0 || hoursOpen < 0 || hoursOpen >= openHours) return 0;
    }
    if (pattern === "bursty") {
      // A batch job of up to four hours about every other day, over a trickle.
      if (random() < QUARTER_MS / (2 * DAY_MS)) burstQuartersLeft = Math.ceil(between(1, 16));
      factor *= burstQuartersLeft-- > 0 ? 18 : 0.2;
    }
    return Math.floor(((creditsPerDay * QUARTER_MS) / (openHours * HOUR_MS)) * factor * noise(0.5) + random());
  });
}
