import { COST_WORDS } from "../../../core/insights/call-words";
import type { BalanceDay } from "../../../core/records/balance";
import type { Call } from "../../../core/records/call";
import type { Incident } from "../../../core/records/incident";
import type { Span } from "../../../core/records/profile";
import type { DayTotals } from "../../../core/records/totals";
import { ROW_WIDTH } from "../../../core/totals/columns";
import { CAUSES } from "../../../providers/provider";
import { PROVIDER_IDS } from "../../../providers/registry";

// Quick checks of what the views rely on. The full schemas would take longer than reading 100,000 calls does.

const LAST_INSTANT = 8.64e15;

const isAmount = (value: unknown) => typeof value === "number" && value >= 0 && value <= LAST_INSTANT;
const isAmountIfAny = (value: unknown) => value === undefined || isAmount(value);
const isText = (value: unknown) => typeof value === "string";
const isTextIfAny = (value: unknown) => value === undefined || value === null || isText(value);
const isListOf = <Item>(list: Item[], test: (item: Item) => boolean) => Array.isArray(list) && list.every(test);

export const isIntactSpan = (span: Span) => isAmount(span?.from) && isAmount(span.to);

export const isIntactTotals = ({ day, lines }: DayTotals) =>
  isAmount(day) &&
  isListOf(
    lines,
    (line) =>
      isText(line?.endpoint) &&
      isTextIfAny(line.site) &&
      isListOf(line.cells, isAmount) &&
      line.cells.length % ROW_WIDTH === 0,
  );

export const isIntactBalances = ({ marks }: BalanceDay) =>
  isListOf(
    marks,
    (mark) =>
      isAmount(mark?.at) &&
      Number.isFinite(mark.best) &&
      [mark.elsewhere, mark.elsewhereFrom, mark.elsewhereTo, mark.topUp].every(isAmountIfAny),
  );

export const isIntactCall = (call: Call) =>
  PROVIDER_IDS.includes(call.provider) &&
  Object.hasOwn(COST_WORDS, call.costBasis) &&
  isAmount(call.startedAt) &&
  isAmount(call.credits) &&
  isAmountIfAny(call.endedAt) &&
  isAmountIfAny(call.retryAt) &&
  isAmountIfAny(call.balance) &&
  isText(call.endpoint) &&
  isTextIfAny(call.site) &&
  (call.refusal === undefined || CAUSES.includes(call.refusal?.cause));

export const isIntactIncident = (incident: Incident) =>
  CAUSES.includes(incident.cause) &&
  [incident.firstAt, incident.lastAt, incident.count, incident.slots].every(isAmount) &&
  [incident.retryAt, incident.limit].every(isAmountIfAny) &&
  isTextIfAny(incident.message) &&
  isListOf(incident.requestIds, isText);
