import type { Report } from "../../formats/report";

/** The steps from nothing to a script's calls on a card. */
export function ScriptsStart({ report: { relay } }: { report: Report }) {
  const run = <code>quota-watch run -- python app.py</code>;
  if (relay?.connected) {
    return (
      <>
        <p>Start a script like this, and the paired relay shows its first call here.</p>
        {run}
      </>
    );
  }
  return (
    <ol class="commands">
      <li>
        Install the command from the release’s file.
        <code>npm install -g quota-watch-{chrome.runtime.getManifest().version}.tgz</code>
      </li>
      <li>Start your script with it. The script needs no change.{run}</li>
      <li>
        Open the link that this prints, in this browser.
        <code>quota-watch link</code>
      </li>
    </ol>
  );
}
