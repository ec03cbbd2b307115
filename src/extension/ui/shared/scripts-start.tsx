import type { Report } from "../../../core/formats/report";

export const RUN_COMMAND = "quota-watch run -- python job.py";

/** The steps from nothing to a script's calls on a card. */
export function ScriptsStart({ report: { relay } }: { report: Report }) {
  const run = <code>{RUN_COMMAND}</code>;
  if (relay?.connected) {
    return (
      <>
        <p>Start a script like this, and its calls show here.</p>
        {run}
      </>
    );
  }
  return (
    <ol class="commands">
      <li>
        Install the command. In the Quota Watch folder where you ran <i>npm ci</i>, run:
        <code>npm link</code>
      </li>
      <li>Start your script with it. The script needs no change.{run}</li>
      <li>
        Open the link that this prints, in this browser.
        <code>quota-watch link</code>
      </li>
    </ol>
  );
}
