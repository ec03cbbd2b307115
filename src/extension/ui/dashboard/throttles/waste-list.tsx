import type { Query } from "../../../../core/formats/report";
import { formatCredits, plural } from "../../../../core/words/units";
import { Icon } from "../../shared/icon";
import { linkTo } from "../../shared/links";
import { useProviders } from "../../shared/providers";
import { describeCredits } from "../insights/call-words";
import type { Waste } from "../insights/waste";

const retries = (count: number) => (count === 1 ? "1 retry" : `${formatCredits(count)} retries`);

function describeWaste({ early, futile, repeat }: Waste, saved: string) {
  return [
    {
      kind: "early",
      count: early.length,
      what: retries(early.length),
      why: "came before the provider’s wait was over. Honour Retry-After.",
    },
    {
      kind: "futile",
      count: futile.length,
      what: retries(futile.length),
      why: "followed an error that retrying cannot fix. Stop at the first.",
    },
    {
      kind: "repeat",
      count: repeat.length,
      what: plural(repeat.length, "paid call"),
      why: `repeated a request of the hour before. A cache would have saved ${saved}.`,
    },
  ].filter(({ count }) => count > 0);
}

/** With a `scope`, each finding links to its calls. */
export function WasteList({ waste, scope }: { waste: Waste; scope?: Query }) {
  const findings = describeWaste(waste, describeCredits(waste.repeat, useProviders()));
  if (findings.length === 0) return null;
  return (
    <ul class="checks">
      {findings.map(({ kind, what, why }) => (
        <li key={kind}>
          <Icon name="warning" />
          <p>
            {scope ? <a {...linkTo("calls", { ...scope, outcome: kind })}>{what}</a> : <b>{what}</b>} {why}
          </p>
        </li>
      ))}
    </ul>
  );
}
