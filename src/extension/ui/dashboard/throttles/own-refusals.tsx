import type { AccountReport } from "../../../../core/figures/figures";
import type { Report } from "../../../../core/formats/report";
import type { Range } from "../../../../core/insights/range";
import { providerNameIn } from "../../../../core/words/account";
import { plural } from "../../../../core/words/units";
import { formatDateTime } from "../../shared/dates";
import { Icon } from "../../shared/icon";
import { describeStop } from "../../shared/stops";
import { Panel } from "../parts/panel";

/** What Quota Watch itself has refused in the period. The relay counts by provider, and the browser not at all. */
export function findOwnRefusals(report: Report, accounts: AccountReport[], range: Range, now: number) {
  const showsAllAccounts = accounts.length === report.accounts.length;
  const isChosen = (provider: string) => showsAllAccounts || accounts.some((account) => account.provider === provider);
  const includesNow = range.from <= now && now <= range.to;
  return {
    stops: includesNow ? accounts.filter(({ stoppedUntil }) => stoppedUntil) : [],
    refusals: report.relayGuard.refusals.filter(
      ({ provider, firstAt, lastAt }) => isChosen(provider) && lastAt >= range.from && firstAt < range.to,
    ),
  };
}

export function OwnRefusals({ report, stops, refusals }: ReturnType<typeof findOwnRefusals> & { report: Report }) {
  if (stops.length + refusals.length === 0) return null;
  return (
    <Panel title="Refused by Quota Watch" aside={<p class="hint">These calls never reached the provider</p>}>
      <ul class="checks">
        {stops.map((account) => (
          <li key={account.id}>
            <Icon name="blocked" />
            <p>{describeStop(account)}</p>
          </li>
        ))}
        {refusals.map(({ provider, script, reason, count, firstAt, lastAt, why }) => (
          <li key={`${provider} ${script} ${reason} ${firstAt}`}>
            <Icon name={reason === "cap" ? "blocked" : "throttled"} />
            <p>
              <b>
                {plural(count, "call")} by {script} to {providerNameIn(report, provider)}
              </b>
              , the last on {formatDateTime(lastAt)}: <span class="muted">{why}.</span>
            </p>
          </li>
        ))}
      </ul>
      {refusals.length > 0 && <p class="hint">These are the latest since the quota-watch command last started.</p>}
    </Panel>
  );
}
