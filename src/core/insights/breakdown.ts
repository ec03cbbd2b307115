import { emptySums, type Sums } from "../engine/derive/totals";
import type { AccountReport } from "../figures/figures";
import { creditsOf, groupBy } from "../utilities/lists";
import type { History } from "./history";
import { pricesIn } from "./prices";
import type { Range } from "./range";
import { addSums, type Line, type Summary, summarize } from "./summary";

export type Dimension = "site" | "endpoint" | "key";

export interface Total {
  sums: Sums;
  before: Sums;
  /** Of the accounts that have a price. Null when none has. */
  usd: number | null;
  /** Some of the credits have no price, so `usd` is a lower bound. */
  usdPartial: boolean;
  /** `sums.elsewhere` is only about right. */
  inexact: boolean;
}

interface BreakdownRow extends Total {
  id: string;
  name: string;
  note: string;
  /** The call log's filter for these calls. Absent for spend that has no calls to show. */
  filter?: Record<string, string>;
}

export function totalOf(lines: readonly Line[]): Total {
  const total: Total = { sums: emptySums(), before: emptySums(), usd: null, usdPartial: false, inexact: false };
  for (const { account, sums, before, byPrice } of lines) {
    addSums(total.sums, sums);
    addSums(total.before, before);
    for (const { credits, usdPer1000 } of byPrice) {
      if (usdPer1000 === null) total.usdPartial ||= credits > 0;
      else total.usd = (total.usd ?? 0) + (credits * usdPer1000) / 1_000;
    }
    total.inexact ||= sums.elsewhere > 0 && account.elsewhereInexact;
  }
  return total;
}

/** Credits of different providers are different units, so spend is summed up for each provider apart. */
export interface ProviderSpend {
  id: string;
  name: string;
  summary: Summary;
  total: Total;
}

export function spendByProvider(
  history: History,
  accounts: readonly AccountReport[],
  range: Range,
  now: number,
  prices = pricesIn(history),
): ProviderSpend[] {
  return [...groupBy(accounts, ({ provider }) => provider)]
    .map(([id, own]) => {
      const summary = summarize(history, own, range, now, prices);
      return { id, name: own[0].providerName, summary, total: totalOf(summary.lines) };
    })
    .sort((a, b) => a.name.localeCompare(b.name));
}

type Label = Omit<BreakdownRow, keyof Total>;

function labelOf({ account, origin, sums }: Line, dimension: Dimension): Label {
  if (!origin) {
    const reason = sums.maybeShared > 0 ? "left out until you say which keys share a balance" : "";
    const note = dimension === "key" ? account.label : reason;
    return { id: `elsewhere ${note}`, name: "Spent elsewhere", note };
  }
  const { keyId, endpoint, site } = origin;
  if (dimension === "endpoint") {
    return { id: endpoint, name: endpoint, note: "", filter: { endpoint } };
  }
  if (dimension === "site") {
    if (site === null) {
      return { id: "private", name: "No site", note: "private window or unknown tab", filter: { noSite: "1" } };
    }
    return { id: `site ${site}`, name: site, note: "", filter: { site } };
  }
  const hint = account.keys.find(({ id }) => id === keyId)?.hint;
  const name = hint ? `…${hint}` : account.label;
  return {
    id: keyId,
    name,
    note: (hint && account.name) || "",
    filter: { key: keyId },
  };
}

/** The most credits first, which is an order only among the lines of one provider. */
export function breakDown(lines: readonly Line[], dimension: Dimension): BreakdownRow[] {
  const groups = new Map<string, { label: Label; lines: Line[] }>();
  for (const line of lines) {
    const label = labelOf(line, dimension);
    const group = groups.get(label.id) ?? { label, lines: [] };
    groups.set(label.id, group);
    group.lines.push(line);
  }
  return [...groups.values()]
    .map((group) => ({ ...group.label, ...totalOf(group.lines) }))
    .sort((a, b) => creditsOf(b.sums) - creditsOf(a.sums) || b.sums.calls - a.sums.calls);
}

/** Never rounds a change away, nor a fall to all. */
export function describeGrowth(value: number, before: number): string {
  if (value === before) return "no change";
  if (before === 0) return "up from 0";
  const percent = Math.abs(value / before - 1) * 100;
  const most = value > 0 && value < before ? 99 : Number.POSITIVE_INFINITY;
  const shown = percent < 1 ? Number(percent.toPrecision(1)) : Math.min(most, Math.round(percent));
  return `${value > before ? "+" : "−"}${shown}%`;
}
