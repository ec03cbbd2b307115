import type { Fields } from "../../providers/provider";

/** From the tap, in the page's world, to the bridge. Its `detail` is a `TappedBody` as JSON. */
export const BODY_EVENT = "quota-watch:body";
export const MAX_BODY_EVENT_LENGTH = 64_000;
export const MAX_BODIES_PER_MESSAGE = 200;

/** What is known of a request, to tell it from others to the same URL. */
export interface RequestClues {
  /** The reply came after this instant: when the request was made, or else when the tap came to the page. */
  after: number;
  keyHint?: string;
  sentLength?: number;
}

export interface TappedBody extends RequestClues {
  url: string;
  status: number;
  /** The reply's `Content-Length`. */
  length?: string;
  before: number;
  fields: Fields;
}
