import type { Report } from "../../../core/report/report";
import { PROVIDERS } from "../../../providers/registry";
import { ActionButton } from "../../shared/action-button";
import { Field, Form } from "../../shared/controls";
import { Icon } from "../../shared/icon";
import { send } from "../../shared/send";
import { Panel } from "../panel";
import type { ViewProps } from "../route";
import { Scroller } from "../scroller";

export const describeRelay = ({ origin, connected, error }: NonNullable<Report["relay"]>) =>
  connected ? `Connected to the relay at ${origin}.` : `Not connected to the relay at ${origin}. ${error ?? ""}`;

const BaseUrls = ({ origin }: { origin: string }) => (
  <Scroller label="Base URLs">
    <table>
      <thead>
        <tr>
          <th>Client</th>
          <th>Setting</th>
          <th>Base URL</th>
        </tr>
      </thead>
      <tbody>
        {PROVIDERS.flatMap((provider) =>
          provider.clients.map(({ name, setting, path }) => (
            <tr key={provider.id + name}>
              <th scope="row">
                {provider.name} <span class="muted">{name}</span>
              </th>
              <td>{setting}</td>
              <td>
                <code>{origin + path}</code>
              </td>
            </tr>
          )),
        )}
      </tbody>
    </table>
  </Scroller>
);

export function Scripts({ report: { relay } }: ViewProps) {
  return (
    <Panel title="Scripts" id="scripts">
      <p>
        To see the calls and throttles of your scripts, run <code>quota-watch relay</code> on this computer, paste the
        link that it prints, and point each script’s base URL at it.
      </p>
      {relay && (
        <div class="row item">
          <Icon name={relay.connected ? "ok" : "warning"} />
          <p role="status">{describeRelay(relay)}</p>
          {!relay.connected && <ActionButton action={() => send({ type: "refresh" })}>Try again</ActionButton>}
          <ActionButton action={() => send({ type: "unpair" })}>Unpair</ActionButton>
        </div>
      )}
      {relay?.connected ? (
        <BaseUrls origin={relay.origin} />
      ) : (
        <Form button="Pair" done="Paired." clears submit={(text) => send({ type: "pair", link: text("link") })}>
          <Field label="Pairing link" name="link" placeholder="http://127.0.0.1:…/#…" />
        </Form>
      )}
    </Panel>
  );
}
