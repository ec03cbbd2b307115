import "./start.css";
import { useState } from "preact/hooks";
import type { Report } from "../../../core/formats/report";
import { BalanceStart } from "./balance-start";
import { linkTo } from "./links";
import { ScriptsStart } from "./scripts-start";

const watchedNames = ({ providers }: Report) =>
  new Intl.ListFormat("en-GB", { type: "disjunction" }).format(
    providers.flatMap(({ name, isOff }) => (isOff ? [] : name)),
  );

const PagesStart = ({ report }: { report: Report }) => (
  <>
    <p>
      There is nothing to set up. Use a page that calls {watchedNames(report)}, and its card appears with the first
      call.
    </p>
    <p>
      <a {...linkTo("settings", { section: "providers" })}>Watch another API, or your own server</a>
    </p>
  </>
);

const ANSWERS: { name: string; hint: string; Step: typeof BalanceStart }[] = [
  { name: "From pages", hint: "in this browser", Step: PagesStart },
  { name: "From scripts", hint: "on this computer", Step: ScriptsStart },
  { name: "Balance only", hint: "from an API key", Step: BalanceStart },
];

/** The one question for a new user. Each answer is a short step that ends on a card. */
export function Start({ report, onAdded }: { report: Report; onAdded?: () => void }) {
  const [chosen, setChosen] = useState<(typeof ANSWERS)[number]>();
  return (
    <section class="card start">
      <h2>Where do your API calls come from?</h2>
      <div class="answers">
        {ANSWERS.map((answer) => (
          <button key={answer.name} type="button" aria-pressed={answer === chosen} onClick={() => setChosen(answer)}>
            {answer.name} <small>{answer.hint}</small>
          </button>
        ))}
      </div>
      {chosen && <chosen.Step report={report} onAdded={onAdded} />}
      {!chosen && report.accounts.length === 0 && (
        <p class="muted">Waiting for the first call to {watchedNames(report)}.</p>
      )}
    </section>
  );
}
