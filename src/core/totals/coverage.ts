import type { Span } from "../records/profile";

/** False when nothing was watching for all of a stretch of time, so that finding no spend in it proves nothing. */
export const wasWatched = ({ from, to }: Span, firstSeenAt: number, gaps: readonly Span[]) =>
  to > firstSeenAt && !gaps.some((gap) => gap.from <= from && to <= gap.to);
