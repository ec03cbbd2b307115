import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { HOUR_MS, localDayStart, type Span } from "../../../../core/utilities/time";
import { formatCredits } from "../../../../core/words/units";
import { formatDate, formatDateTime, formatTime, formatWeekday } from "../../shared/dates";

interface Props {
  label: string;
  buckets: Span[];
  now: number;
  /** The largest value drawn. */
  most: number;
  /** Whether anything is known of a bucket. */
  hasData: (index: number) => boolean;
  /** A bucket's values in words, for the pointer and the keyboard. */
  describe: (index: number) => string[];
  marker?: (index: number) => ComponentChildren;
  /** For buckets of less than an hour, which this then names, on the axis too. */
  formatStart?: (at: number) => string;
  /** Draws in a box 100 high, in which each bucket is 1 wide. */
  children: (y: (value: number) => number) => ComponentChildren;
}

/** A round number at or above `most`, whose half is a whole number too. */
function axisTop(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, most)));
  return (
    [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => step * unit).find((top) => top >= most && top % 2 === 0) ?? 2
  );
}

const isHour = ({ from, to }: Span) => to - from <= HOUR_MS;

function nameBucket(bucket: Span): string {
  const { from, to } = bucket;
  if (to > localDayStart(from, 1)) return formatDate(from, to - 1);
  if (from === localDayStart(from) && to === localDayStart(from, 1)) return formatWeekday(from);
  return formatDateTime(from, to);
}

export function TimeChart({ label, buckets, now, most, hasData, describe, marker, formatStart, children }: Props) {
  const [pointed, setPointed] = useState<number>();
  const count = buckets.length;
  const present = Math.max(
    0,
    buckets.findLastIndex(({ from }) => from <= now),
  );
  const index = Math.min(pointed ?? present, count - 1);
  const bucket = buckets[index];
  if (!bucket) return null;

  const top = axisTop(most);
  const percent = (place: number) => `${(100 * place) / count}%`;
  const point = (place: number) => setPointed(Math.min(count - 1, Math.max(0, place)));
  const values = hasData(index) ? describe(index) : [bucket.from > now ? "Still to come" : "Not watched"];
  const moves: Record<string, number> = {
    ArrowLeft: -1,
    ArrowDown: -1,
    ArrowRight: 1,
    ArrowUp: 1,
    PageDown: -7,
    PageUp: 7,
    Home: -count,
    End: count,
  };
  const isByHour = buckets.every(isHour);
  // A time of day is wider than a date.
  const tickEvery = Math.ceil(count / (isByHour ? 6 : 7));
  const formatTick = formatStart ?? (isByHour ? formatTime : formatDate);
  const name = formatStart?.(bucket.from) ?? nameBucket(bucket);
  const unknown = buckets.map(({ from }, place) => from <= now && !hasData(place));

  return (
    <div class="chart">
      <div class="y-axis" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{formatCredits(value)}</span>
        ))}
      </div>
      <div
        class="plot"
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={count - 1}
        aria-valuenow={index}
        aria-valuetext={`${name}: ${values.join(", ")}`}
        onFocus={() => point(index)}
        onBlur={() => setPointed(undefined)}
        onPointerLeave={({ currentTarget }) => currentTarget.matches(":focus-visible") || setPointed(undefined)}
        onPointerMove={({ currentTarget, clientX }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          point(Math.floor(((clientX - left) / width) * count));
        }}
        onKeyDown={(event) => {
          if (event.key === "Escape") setPointed(undefined);
          const move = moves[event.key];
          if (!move) return;
          event.preventDefault();
          point(index + move);
        }}
      >
        {unknown.map((isUnknown, place) => {
          if (!isUnknown || unknown[place - 1]) return null;
          const end = [...unknown, false].indexOf(false, place);
          return <span key={place} class="no-data" style={{ left: percent(place), width: percent(end - place) }} />;
        })}
        {pointed !== undefined && <span class="cursor" style={{ left: percent(index), width: percent(1) }} />}
        <svg viewBox={`0 0 ${count} 100`} preserveAspectRatio="none" aria-hidden="true">
          {children((value) => 100 - (100 * value) / top)}
        </svg>
        {buckets.map(({ from }, place) => {
          const mark = marker?.(place);
          return mark ? (
            <span key={from} class="marker" style={{ left: percent(place + 0.5) }}>
              {mark}
            </span>
          ) : null;
        })}
        {pointed !== undefined && (
          <div
            class="readout"
            style={index < count / 2 ? { left: percent(index + 1) } : { right: percent(count - index) }}
          >
            <b>{name}</b>
            {values.map((words) => (
              <p key={words}>{words}</p>
            ))}
          </div>
        )}
      </div>
      <div class="x-axis" aria-hidden="true">
        {buckets.map(
          ({ from }, place) =>
            place % tickEvery === 0 &&
            count - place > tickEvery / 3 && (
              <span key={from} style={{ left: percent(place + 0.5) }}>
                {formatTick(from)}
              </span>
            ),
        )}
      </div>
    </div>
  );
}

/** One path of bars, each from its `bottom` to its `top`. A value above zero is always tall enough to see. */
export function barsPath(bars: { bottom: number; top: number }[]): string {
  // A few bars stay bars, and do not become walls.
  const width = Math.min(0.72, bars.length / 20);
  return bars
    .map(({ bottom, top }, place) =>
      top < bottom ? `M${place + (1 - width) / 2} ${bottom}V${Math.min(top, bottom - 0.8)}h${width}V${bottom}z` : "",
    )
    .join("");
}

export const Swatch = ({ of }: { of: string }) => <i class={`swatch ${of}`} />;

export const Legend = ({ of }: { of: Record<string, string | false> }) => (
  <ul class="legend">
    {Object.entries(of).map(
      ([kind, words]) =>
        words && (
          <li key={kind}>
            <Swatch of={kind} /> {words}
          </li>
        ),
    )}
  </ul>
);
