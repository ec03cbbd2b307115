import * as v from "valibot";
import { CAUSES } from "../../providers/provider";
import { PROVIDER_IDS } from "../../providers/registry";

const LAST_INSTANT = Date.UTC(9999, 0);

export const Instant = v.pipe(v.number(), v.minValue(0), v.maxValue(LAST_INSTANT));
export const Signed = v.pipe(v.number(), v.finite());
export const Amount = v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER));
export const Text = v.pipe(v.string(), v.maxLength(400));
export const ProviderName = v.picklist(PROVIDER_IDS);
export const CauseName = v.picklist(CAUSES);
