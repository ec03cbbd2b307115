import { useLayoutEffect } from "preact/hooks";
import { parsePairingLink } from "../../../core/formats/parse-pasted";
import type { Report } from "../../../core/formats/report";
import { messageOf } from "../../../core/utilities/errors";
import { ActionButton } from "../shared/actions";
import { Notice } from "../shared/notices";
import { send } from "../shared/send";
import { setQuery } from "./parts/route";

function readLink(link: string): { origin: string } | { fault: string } {
  try {
    return parsePairingLink(link);
  } catch (error) {
    return { fault: messageOf(error) };
  }
}

/** Asks about a relay's link that was opened in the browser. Only this page's button pairs. */
export function PairingQuestion({ link, report: { relay } }: { link: string; report: Report }) {
  const read = readLink(link);
  // It asks once: a link to the relay that is connected already has nothing to ask. Either way the code leaves the address.
  const isPaired = "origin" in read && relay?.connected === true && relay.origin === read.origin;
  useLayoutEffect(() => {
    if (isPaired) setQuery({ pair: undefined, paired: "1" });
  }, [isPaired]);
  if ("fault" in read) {
    return (
      <Notice>
        <p>{read.fault}</p>
      </Notice>
    );
  }
  return (
    <section class="card start">
      <h2>Connect to the quota-watch command at {read.origin}?</h2>
      <p>
        Your scripts’ calls and caps will show here, and it will be told your budgets and plans. Connect only if you
        opened this link yourself, from <b>quota-watch</b> on this computer.
      </p>
      {relay && relay.origin !== read.origin && <p>It takes the place of the one at {relay.origin}.</p>}
      <div class="row">
        <ActionButton look="primary" action={() => send({ type: "pair", link })}>
          Connect
        </ActionButton>
        <button type="button" onClick={() => setQuery({ pair: undefined })}>
          Not now
        </button>
      </div>
    </section>
  );
}
