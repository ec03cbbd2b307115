import type { Report } from "../../../../core/formats/report";
import { ActionButton } from "../../shared/actions";
import { Field, Form } from "../../shared/controls";
import { Icon } from "../../shared/icon";
import { RUN_COMMAND, ScriptsStart } from "../../shared/scripts-start";
import { send } from "../../shared/send";
import { Scroller } from "../parts/panel";
import type { ViewProps } from "../parts/route";
import { Part } from "./part";

export const describeRelay = ({ origin, connected, error }: NonNullable<Report["relay"]>) =>
  connected
    ? `Connected to the quota-watch command at ${origin}.`
    : `Not connected to the quota-watch command at ${origin}. ${error ?? ""}`;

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

export function Scripts({ report }: ViewProps) {
  const { relay, providers } = report;
  return (
    <>
      {relay && (
        <div class="row item part">
          <Icon name={relay.connected ? "ok" : "warning"} />
          <p role="status">{describeRelay(relay)}</p>
          {!relay.connected && <ActionButton action={() => send({ type: "refresh" })}>Try again</ActionButton>}
          <ActionButton action={() => send({ type: "unpair" })}>Disconnect</ActionButton>
        </div>
      )}
      {relay?.connected ? (
        <>
          <div class="row item part">
            <p>
              <b>Watch a script</b>
              <br />
              <code>{RUN_COMMAND}</code>
            </p>
            <ActionButton action={() => navigator.clipboard.writeText(RUN_COMMAND).then(() => "Copied.")}>
              Copy
            </ActionButton>
          </div>
          <details class="part">
            <summary>Base URLs, for clients that it cannot catch</summary>
            <BaseUrls origin={relay.origin} providers={providers.filter(({ kind }) => !kind)} />
          </details>
        </>
      ) : (
        <Part>
          <ScriptsStart report={report} />
          <Form button="Connect" submit={({ text }) => send({ type: "pair", link: text("link") })}>
            <Field label="Or paste the link here" name="link" placeholder="http://127.0.0.1:…/#…" />
          </Form>
        </Part>
      )}
    </>
  );
}
