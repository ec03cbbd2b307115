import { formatCredits } from "../../core/report/format";
import type { AccountReport } from "../../core/report/report";
import { providerById } from "../../providers/registry";
import { formatAge } from "../shared/account-words";
import { linkTo } from "../shared/links";

/** Three accounts must fit the popup's height, and each one in trouble takes a row's worth of it. */
function rowsThatFit(accounts: AccountReport[]): number {
  if (accounts.length !== 3) return 4;
  return Math.max(1, 3 - accounts.filter(({ status }) => status.level !== "ok").length);
}

export function RecentThrottles({ accounts, now }: { accounts: AccountReport[]; now: number }) {
  const recent = accounts
    .flatMap(({ incidents, provider }) => incidents.map((incident) => ({ incident, provider })))
    .sort((a, b) => Date.parse(b.incident.lastAt) - Date.parse(a.incident.lastAt))
    .slice(0, rowsThatFit(accounts));
  if (recent.length === 0) return null;
  return (
    <section class="recent">
      <h2>Recent throttles and errors</h2>
      <ul>
        {recent.map(({ incident: { id, headline, count, lastAt }, provider }) => (
          <li key={id}>
            <a {...linkTo("throttles", { incident: id })}>
              <b>{providerById(provider).name}</b> <span class="what">{headline}</span>{" "}
              <span class="muted">
                {count > 1 && `×${formatCredits(count)} · `}
                {formatAge(lastAt, now)}
              </span>
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}
