import type * as v from "valibot";
import { AccountSchema } from "./account";
import { BalanceDaySchema, ReadingSchema } from "./balance";
import { CallSchema } from "./call";
import { IncidentSchema } from "./incident";
import { ProfileSchema, SecretSchema } from "./profile";
import { DayTotalsSchema } from "./totals";

export const SCHEMAS = {
  profile: ProfileSchema,
  secrets: SecretSchema,
  accounts: AccountSchema,
  calls: CallSchema,
  readings: ReadingSchema,
  totals: DayTotalsSchema,
  balances: BalanceDaySchema,
  incidents: IncidentSchema,
};

export type Table = keyof typeof SCHEMAS;
export type Row<T extends Table> = v.InferOutput<(typeof SCHEMAS)[T]>;
