import type { ComponentChildren } from "preact";
import { TrackKeyForm } from "../shared/detail/track-key-form";
import { linkTo } from "../shared/links";
import { SiteAccessButton } from "../shared/notices";
import { useRead } from "./data/use-read";
import type { ViewProps } from "./parts/route";
import { TestNotification } from "./parts/test-notification";

const providerNames = ({ providers }: ViewProps["report"]) =>
  new Intl.ListFormat("en-GB", { type: "disjunction" }).format(
    providers.flatMap(({ name, isOff }) => (isOff ? [] : name)),
  );

const Step = ({ title, done, children }: { title: string; done?: boolean; children: ComponentChildren }) => (
  <li class={done ? "card panel done" : "card panel"}>
    <div class="row">
      <h2>{title}</h2>
      {done && <span class="tag">Done</span>}
    </div>
    {children}
  </li>
);

export function Welcome({ report, now }: ViewProps) {
  const { value: isPinned } = useRead<boolean>(
    async (show) => show((await chrome.action.getUserSettings()).isOnToolbar),
    [now],
  );
  return (
    <>
      <p class="lead">
        When a page in this browser calls {providerNames(report)}, you will see what is left, how long it will last, and
        why a call was throttled. Your data stays on this computer.
      </p>
      <ol class="steps">
        <Step title="Pin the button" done={isPinned}>
          <p>Open the puzzle-piece menu on the toolbar and pin Quota Watch. Its badge shows when something is wrong.</p>
        </Step>
        <Step title="Allow site access" done={report.siteAccess}>
          <p>
            The browser shows a call only with access to the page that makes it. Only calls to these APIs are looked at.
          </p>
          {!report.siteAccess && (
            <div class="row">
              <SiteAccessButton />
            </div>
          )}
        </Step>
        <Step title="Try a notification">
          <TestNotification />
        </Step>
        <Step
          title="Track a key, if scripts spend too"
          done={report.accounts.some(({ keys }) => keys.some(({ tracked }) => tracked))}
        >
          <TrackKeyForm />
        </Step>
      </ol>
      <div class="row">
        <a class="button primary" {...linkTo("overview")}>
          Go to the overview
        </a>
        <a {...linkTo("settings", { section: "providers" })}>Watch another API, or your own server</a>
      </div>
    </>
  );
}
