import type { Fields } from "../../../core/providers/provider";

/** From the tap, in the page's world, to the bridge. Its `detail` is a list of `TappedBody`, as JSON. */
export const BODIES_EVENT = "quota-watch:bodies";
export const MAX_BODIES_LENGTH = 1_000_000;
export const MAX_BODIES_PER_MESSAGE = 200;

/** The key in `storage.local` of the `Watch`es that the user has added. */
export const WATCHES_KEY = "watches";
/** The tap asks the lookup script with an origin, and is answered with its `Watch`es as JSON, or `null` for now. */
export const ASK_EVENT = "quota-watch:ask";
export const ANSWER_EVENT = "quota-watch:answer";
export const WATCHES_CHANGED_EVENT = "quota-watch:changed";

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
