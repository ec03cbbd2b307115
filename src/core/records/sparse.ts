import * as v from "valibot";

/** Most values are the same as in the record before, and are not checked again. */
function fieldReader(schema: v.GenericSchema) {
  let last = v.safeParse(schema, undefined);
  return (value: unknown) => {
    if (value !== last.output) last = v.safeParse(schema, value);
    return last;
  };
}

/**
 * Reads a record as `v.parse` would, or gives undefined. It is for those that come in bulk and have few of their optional
 * fields, where `v.object` spends most of its time on the absent ones. No field may have a default or a transformation.
 */
export function sparseReader<Entries extends Record<string, v.GenericSchema>>({ entries }: { entries: Entries }) {
  const fields = Object.entries(entries);
  const readers = new Map(fields.map(([name, schema]) => [name, fieldReader(schema)]));
  const required = fields.flatMap(([name, schema]) => (v.is(schema, undefined) ? [] : name));
  return (record: unknown) => {
    if (typeof record !== "object" || record === null || !required.every((name) => name in record)) return undefined;
    // V8 would keep one that is built up field by field as a hash table, and in Node 20 a spread copy is slow to add to.
    const { ...output } = record as Record<string, unknown>;
    for (const name in output) {
      const field = readers.get(name)?.(output[name]);
      if (!field) delete output[name];
      else if (!field.success) return undefined;
      else if (field.output !== output[name]) output[name] = field.output;
    }
    return output as v.InferOutput<v.ObjectSchema<Entries, undefined>>;
  };
}
