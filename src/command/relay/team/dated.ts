import * as v from "valibot";

/** Values by name, each as JSON with the time at which it was set. Wherever two meet, the newer stands. */
export const DatedSchema = v.record(v.string(), v.object({ at: v.number(), text: v.string() }));
export type Dated = v.InferOutput<typeof DatedSchema>;
