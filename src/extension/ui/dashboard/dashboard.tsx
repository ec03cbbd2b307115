import type { FunctionComponent } from "preact";
import { useErrorBoundary, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { View } from "../../../core/formats/report";
import { messageOf } from "../../../core/utilities/errors";
import { Switch } from "../shared/controls";
import { linkTo } from "../shared/links";
import type { Live } from "../shared/live-report";
import { Notice, Notices } from "../shared/notices";
import { send } from "../shared/send";
import { Start } from "../shared/start";
import { Accounts } from "./accounts/accounts";
import { CallLog } from "./calls/call-log";
import { Overview } from "./overview/overview";
import { restoreScrollPlace } from "./parts/keep-scroll";
import { inSteadyOrder, scopeOf, useRoute, type ViewProps, withoutGone } from "./parts/route";
import { Settings } from "./settings/settings";
import { Status } from "./status";
import { ThrottleLog } from "./throttles/throttle-log";
import { Welcome } from "./welcome";

interface ViewInfo {
  title: string;
  Page: FunctionComponent<ViewProps>;
  needsAccounts?: true;
  /** Its title is then for screen readers only. */
  hasOwnHeadings?: true;
}

const VIEWS: Record<View, ViewInfo> = {
  overview: { title: "Overview", Page: Overview, needsAccounts: true, hasOwnHeadings: true },
  throttles: { title: "Throttles", Page: ThrottleLog, needsAccounts: true, hasOwnHeadings: true },
  calls: { title: "Calls", Page: CallLog, needsAccounts: true },
  accounts: { title: "Accounts", Page: Accounts, needsAccounts: true, hasOwnHeadings: true },
  settings: { title: "Settings", Page: Settings, hasOwnHeadings: true },
  status: { title: "Status", Page: Status },
  welcome: { title: "Welcome to Quota Watch", Page: Welcome },
};

function Content({ view, ...props }: ViewProps & { view: View }) {
  const { Page, needsAccounts } = VIEWS[view];
  const [error] = useErrorBoundary();
  if (error) {
    return (
      <Notice>
        <p>This view could not be drawn: {messageOf(error)}</p>
      </Notice>
    );
  }
  if (!needsAccounts) return <Page {...props} />;
  const { gone, query } = withoutGone(props.report, props.query);
  const hasAccounts = props.report.accounts.length > 0;
  const [first] = gone;
  return (
    <>
      {first && (
        <Notice icon="info">
          <p>
            That {first} is gone: it was deleted or erased.{hasAccounts && ` The remaining ${first}s are shown.`}{" "}
            <a {...linkTo(view, query)}>Dismiss</a>
          </p>
        </Notice>
      )}
      {hasAccounts ? <Page {...props} query={query} /> : <Start report={props.report} />}
    </>
  );
}

export function Dashboard(live: Live) {
  const route = useRoute();
  const view = Object.hasOwn(VIEWS, route.view) ? (route.view as View) : "overview";
  const { title, hasOwnHeadings } = VIEWS[view];
  const report = useMemo(() => live.report && inSteadyOrder(live.report), [live.report]);
  const { query } = report ? withoutGone(report, route.query) : route;
  // On Accounts, the address names the account that is open, which is no filter.
  const scope = scopeOf({ ...query, account: view === "accounts" ? undefined : query.account });
  const heading = useRef<HTMLHeadingElement>(null);
  const firstView = useRef<View | undefined>(view);

  useLayoutEffect(() => {
    document.title = view === "welcome" ? title : `${title} · Quota Watch`;
    if (firstView.current === view) return;
    firstView.current = undefined;
    restoreScrollPlace();
    heading.current?.focus({ preventScroll: true });
  }, [view]);

  return (
    <>
      <header>
        <p class="brand">
          <img src="/icons/icon-48.png" alt="" width="24" height="24" /> Quota Watch
        </p>
        <nav aria-label="Views">
          {(Object.keys(VIEWS) as View[])
            .filter((each) => each !== "welcome")
            .map((each) => (
              <a key={each} {...linkTo(each, scope)} aria-current={each === view ? "page" : undefined}>
                {VIEWS[each].title}
              </a>
            ))}
        </nav>
        {report && (
          <Switch on={!report.settings.paused} set={(on) => send({ type: "update-settings", paused: !on })}>
            Watching
          </Switch>
        )}
      </header>
      <main class={`view-${view}`}>
        <h1 ref={heading} tabIndex={-1} class={hasOwnHeadings ? "unseen" : undefined}>
          {title}
        </h1>
        {view !== "welcome" && <Notices {...live} />}
        {report && <Content key={view} view={view} report={report} query={route.query} now={live.now} />}
      </main>
    </>
  );
}
