import type { Report } from "../core/report/report";

type Problem = Report["problems"][number];

export const DAMAGED: Problem = {
  kind: "damaged",
  message: "A stored record was damaged and has been dropped. The rest is kept, but some figures may be too low.",
};

export function problemOf(error: unknown): Problem {
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  if (name === "VersionError") {
    return {
      kind: "newer-format",
      message: "Your data is from a newer Quota Watch, and has been left untouched. Update the extension to go on.",
    };
  }
  const cause = name === "QuotaExceededError" ? "Storage is full. Free some disk space" : `Storage failed: ${message}`;
  return {
    kind: "storage",
    message: `${cause.replace(/\.$/, "")}. The latest calls may be lost. Quota Watch keeps trying.`,
  };
}
