import type { Report } from "../../../formats/report";
import { ActionButton } from "../../shared/actions";
import { Field, Form } from "../../shared/controls";
import { Icon } from "../../shared/icon";
import { send } from "../../shared/send";
import { Panel, Scroller } from "../parts/panel";
import type { ViewProps } from "../parts/route";

export const describeRelay = ({ origin, connected, error }: NonNullable<Report["relay"]>) =>
  connected ? `Connected to the relay at ${origin}.` : `Not connected to the relay at ${origin}. ${error ?? ""}`;

const BaseUrls = ({ origin, providers }: { origin: string; providers: Report["providers"] }) => (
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
        {providers.flatMap((provider) =>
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

export function Scripts({ report: { relay, providers } }: ViewProps) {
  return (
    <Panel title="Scripts" id="scripts">
      <p>
        To see the calls and throttles of a script on this computer, start it with{" "}
        <code>quota-watch run -- COMMAND</code>. Then open the link that <code>quota-watch link</code> prints, or paste
        it here.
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
        <BaseUrls origin={relay.origin} providers={providers.filter(({ kind }) => !kind)} />
      ) : (
        <Form button="Pair" done="Paired." submit={({ text }) => send({ type: "pair", link: text("link") })}>
          <Field label="Pairing link" name="link" placeholder="http://127.0.0.1:…/#…" />
        </Form>
      )}
    </Panel>
  );
}
