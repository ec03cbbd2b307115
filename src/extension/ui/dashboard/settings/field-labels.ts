import { messageOf } from "../../../../core/utilities/errors";

/** A refusal begins with the name that a field has in JSON. A form shows it under its own label instead. */
export const rethrowWith = (labels: Record<string, string>) => (error: unknown) => {
  const labelled = (quoted: string, name: string) => (Object.hasOwn(labels, name) ? `“${labels[name]}”` : quoted);
  throw new Error(messageOf(error).replace(/^"([^"]+)"/, labelled));
};
