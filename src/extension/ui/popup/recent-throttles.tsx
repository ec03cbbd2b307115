import type { AccountReport } from "../../../core/figures/figures";
import { formatAge } from "../../../core/words/account";
import { accountTitle, plural } from "../../../core/words/units";
import { linkTo } from "../shared/links";

/** Three accounts must fit the popup's height, and each one in trouble takes a row's worth of it. */
function rowsThatFit(accounts: AccountReport[]): number {
  if (accounts.length !== 3) return 4;
  return 3 - accounts.filter(({ status }) => status.level !== "ok").length;
}

export function RecentThrottles({ accounts, now }: { accounts: AccountReport[]; now: number }) {
  const recent = accounts
    .flatMap((account) => account.incidents.map((incident) => ({ incident, account })))
    .sort((a, b) => Date.parse(b.incident.lastAt) - Date.parse(a.incident.lastAt))
    .slice(0, rowsThatFit(accounts));
  if (recent.length === 0) return null;
  return (
    <section class="recent">
      <h2>Recent throttles and other problems</h2>
      <ul>
        {recent.map(({ incident: { id, title, headline, count, lastAt }, account }) => (
          <li key={id}>
            <a {...linkTo("throttles", { incident: id })} title={`${accountTitle(account)}. ${headline}`}>
              <b>{account.providerName}</b> <span class="what">{title}</span>{" "}
              <span class="muted">
                {plural(count, "call")}, {formatAge(lastAt, now)}
              </span>
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}
