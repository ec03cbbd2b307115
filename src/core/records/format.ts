import type { Table } from "./tables";

/** Of the database and of backups. Raising it needs a migration for both, and new fixtures beside the old. */
export const FORMAT_VERSION = 1;

export const MAX_BACKUP_BYTES = 500_000_000;

/** Each table's indexes, by key path. Every table's primary key is `id`. */
export const INDEXES = {
  profile: {},
  secrets: {},
  accounts: {},
  calls: { time: "startedAt", key: ["keyId", "charge.to"], job: "jobKeys" },
  readings: { time: "to", key: ["keyId", "to"] },
  totals: {},
  balances: { account: ["accountId", "day"] },
  incidents: { time: "lastAt", key: ["keyId", "lastAt"] },
} satisfies Record<Table, Record<string, string | string[]>>;

export const TABLES = Object.keys(INDEXES) as Table[];
