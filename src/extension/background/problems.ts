import type { Problem } from "../../core/formats/report";
import { StorageError } from "../../core/records/storage";
import { plural } from "../../core/words/units";

export const setAsideProblem = (count: number): Problem => ({
  kind: "set-aside",
  message: `${plural(count, "record")} could not be read. Nothing was deleted, but some figures may be too low.`,
});

export function problemOf(thrown: unknown): Problem {
  const error = thrown instanceof StorageError && thrown.cause instanceof Error ? thrown.cause : thrown;
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  const detail = message.replace(/\.$/, "");
  if (name === "VersionError") {
    return {
      kind: "newer-format",
      message: "Your data is from a newer Quota Watch, and has been left untouched. Update the extension to go on.",
    };
  }
  // The database's own errors are all `DOMException`s.
  if (!(thrown instanceof StorageError || thrown instanceof DOMException)) {
    return {
      kind: "bug",
      message: `Quota Watch has a fault of its own (${detail}). Your data is kept. Please report this.`,
    };
  }
  const cause = name === "QuotaExceededError" ? "Storage is full. Free some disk space" : `Storage failed: ${detail}`;
  return { kind: "storage", message: `${cause}. The latest calls may be lost. Quota Watch keeps trying.` };
}
