import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isShown, sharingQuestions } from "../../../core/figures/accounts";
import type { Report } from "../../../core/formats/report";
import { plural } from "../../../core/words/units";
import { AccountCard, AccountName } from "../shared/account-card";
import { AccountDetail } from "../shared/detail/account-detail";
import { Icon } from "../shared/icon";
import { linkTo } from "../shared/links";
import type { Live } from "../shared/live-report";
import { Notices } from "../shared/notices";
import { SharingQuestion } from "../shared/sharing-question";
import { Start } from "../shared/start";
import { DailySpend } from "./daily-spend";
import { RecentThrottles } from "./recent-throttles";

function AccountList({ report, now, open }: { report: Report; now: number; open: (id: string) => void }) {
  const shown = report.accounts.filter(isShown);
  const hidden = report.accounts.filter((each) => !isShown(each));
  // There is room for one of the two, and a question can wait until a throttle has passed.
  const isAsking = sharingQuestions(shown).length > 0 && !shown.some(({ status }) => status.level === "throttled");
  return (
    <>
      {shown.map((each) => (
        <AccountCard key={each.id} account={each} now={now} open={() => open(each.id)} />
      ))}
      {isAsking ? <SharingQuestion accounts={shown} /> : <RecentThrottles accounts={shown} now={now} />}
      {hidden[0] && <a {...linkTo("accounts", { account: hidden[0].id })}>{plural(hidden.length, "hidden account")}</a>}
      {report.relay?.connected === false && (
        <a {...linkTo("settings", { section: "scripts" })}>Scripts are not connected</a>
      )}
      {report.notificationsBlocked && <a {...linkTo("status")}>Notifications are blocked</a>}
    </>
  );
}

const ADDING = "adding";

export function Popup(live: Live) {
  const { report, now } = live;
  /** The id of a key, or `ADDING`. */
  const [opened, setOpened] = useState<string>();
  const accounts = report?.accounts ?? [];
  const account = accounts.find(({ keys }) => keys.some(({ id }) => id === opened));
  const isAdding = opened === ADDING;
  const place = isAdding ? ADDING : account?.id;
  const close = () => setOpened(undefined);

  // The keyboard's focus follows the user in, unless a field there has taken it, and back out to where it was.
  const lastPlace = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const left = lastPlace.current;
    lastPlace.current = place;
    if (place) scrollTo(0, 0);
    if ((!place && !left) || document.activeElement?.matches("input")) return;
    const opener = left === ADDING ? "footer button" : `[data-account="${CSS.escape(left ?? "")}"] h2 button`;
    document.querySelector<HTMLElement>(place ? "header button" : opener)?.focus();
  }, [place]);

  return (
    <>
      <header>
        {place ? (
          <button type="button" aria-label="Back to all accounts" onClick={close}>
            <Icon name="back" />
          </button>
        ) : (
          <img src="/icons/icon-48.png" alt="" width="20" height="20" />
        )}
        <h1 class="name">{account ? <AccountName account={account} now={now} /> : "Quota Watch"}</h1>
        {!account && <a {...linkTo("overview")}>Dashboard</a>}
      </header>
      <main>
        <Notices {...live} />
        {account && (
          <AccountDetail account={account} accounts={accounts} now={now}>
            <DailySpend account={account} now={now} />
          </AccountDetail>
        )}
        {report && (isAdding || accounts.length === 0) && <Start report={report} onAdded={close} />}
        {report && !place && <AccountList report={report} now={now} open={setOpened} />}
      </main>
      {!place && (
        <footer>
          <span>
            {accounts.length > 0 && (
              <button type="button" class="link" onClick={() => setOpened(ADDING)}>
                <Icon name="plus" /> Add a key or a script
              </button>
            )}
          </span>
          <a {...linkTo("settings")}>Settings</a>
        </footer>
      )}
    </>
  );
}
