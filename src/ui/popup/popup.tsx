import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isShown } from "../../formats/account-words";
import { plural } from "../../utilities/words";
import { AccountCard } from "../shared/account-card";
import { AccountDetail } from "../shared/detail/account-detail";
import { Icon } from "../shared/icon";
import { linkTo } from "../shared/links";
import type { Live } from "../shared/live-report";
import { Notices } from "../shared/notices";
import { SharingQuestion } from "../shared/sharing-question";
import { Start } from "../shared/start";
import { RecentThrottles } from "./recent-throttles";

export function Popup(live: Live) {
  const { report, now } = live;
  const [openedId, setOpenedId] = useState<string>();
  const accounts = report?.accounts ?? [];
  const shown = accounts.filter(isShown);
  const hidden = accounts.filter((each) => !isShown(each));
  const account = accounts.find(({ keys }) => keys.some(({ id }) => id === openedId));

  // The keyboard's focus follows the user down to the details, and back up to the same card.
  const lastId = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    if (!account && !lastId.current) return;
    const target = account ? "header button" : `[data-account="${CSS.escape(lastId.current ?? "")}"] h2 button`;
    if (account) scrollTo(0, 0);
    document.querySelector<HTMLElement>(target)?.focus();
    lastId.current = account?.id;
  }, [account?.id]);

  return (
    <>
      <header>
        {account ? (
          <button type="button" aria-label="Back to all accounts" onClick={() => setOpenedId(undefined)}>
            <Icon name="back" />
          </button>
        ) : (
          <img src="/icons/icon-48.png" alt="" width="18" height="18" />
        )}
        <h1>Quota Watch</h1>
        <a {...linkTo("overview", { account: account?.id })}>Dashboard</a>
        <a {...linkTo("settings")}>Settings</a>
      </header>
      <main>
        <Notices {...live} />
        {account ? (
          <AccountDetail account={account} accounts={accounts} now={now} />
        ) : (
          <>
            {report && accounts.length === 0 && <Start report={report} />}
            {shown.map((each) => (
              <AccountCard key={each.id} account={each} now={now} open={() => setOpenedId(each.id)} />
            ))}
            <SharingQuestion accounts={shown} />
            <RecentThrottles accounts={shown} now={now} />
            {hidden[0] && (
              <a class="aside" {...linkTo("accounts", { account: hidden[0].id })}>
                {plural(hidden.length, "hidden account")}
              </a>
            )}
            {report?.relay?.connected === false && (
              <a class="aside" {...linkTo("settings", { section: "scripts" })}>
                The relay is not connected
              </a>
            )}
            {report?.notificationsBlocked && (
              <a class="aside" {...linkTo("status")}>
                Notifications are blocked
              </a>
            )}
          </>
        )}
      </main>
    </>
  );
}
