import { CAUSES } from "../../../../core/providers/provider";
import type { BalanceDay } from "../../../../core/records/balance";
import type { Call } from "../../../../core/records/call";
import type { Day, Refusals } from "../../../../core/records/day";
import { CELLS, FALLS, POINTS } from "../../../../core/records/packed";
import { COST_WORDS } from "../insights/call-words";

// Quick checks of what the views rely on. The full schemas would take longer than reading 100,000 calls does.

const LAST_INSTANT = 8.64e15;

const isAmount = (value: unknown) => typeof value === "number" && value >= 0 && value <= LAST_INSTANT;
const isAmountIfAny = (value: unknown) => value === undefined || isAmount(value);
const isText = (value: unknown) => typeof value === "string";
const isTextIfAny = (value: unknown) => value === undefined || value === null || isText(value);
const isListOf = <Item>(list: Item[], test: (item: Item) => boolean) => Array.isArray(list) && list.every(test);
const isPacked = (numbers: number[], { width }: { width: number }) =>
  isListOf(numbers, isAmount) && numbers.length % width === 0;

const areIntactRefusals = (run: Refusals) =>
  CAUSES.includes(run?.cause) &&
  [run.firstAt, run.lastAt, run.count, run.slots].every(isAmount) &&
  [run.retryAt, run.limit].every(isAmountIfAny) &&
  isTextIfAny(run.message) &&
  isListOf(run.requestIds, isText) &&
  isListOf(
    run.senders ?? [],
    (sender) => isText(sender?.endpoint) && isTextIfAny(sender.site) && isAmount(sender.count),
  );

export const isIntactDay = ({ lines, refusals, signs }: Day) =>
  isListOf(lines, (line) => isText(line?.endpoint) && isTextIfAny(line.site) && isPacked(line.cells, CELLS)) &&
  isListOf(refusals, areIntactRefusals) &&
  Array.isArray(signs);

export const isIntactBalanceDay = ({ falls, undatedFalls = [], points }: BalanceDay) =>
  isPacked(falls, FALLS) && isPacked(undatedFalls, FALLS) && isPacked(points, POINTS);

export const isIntactCall = (call: Call) =>
  Object.hasOwn(COST_WORDS, call.costBasis) &&
  isAmount(call.startedAt) &&
  isAmount(call.credits) &&
  isAmountIfAny(call.endedAt) &&
  isAmountIfAny(call.retryAt) &&
  isAmountIfAny(call.balance) &&
  isText(call.endpoint) &&
  isTextIfAny(call.site) &&
  (call.refusal === undefined || CAUSES.includes(call.refusal?.cause));
