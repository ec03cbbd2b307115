import { useState } from "preact/hooks";
import type { Definition } from "../../../providers/definition";
import { DEFINITION_TOO_LONG, MAX_DEFINITION_FILE_BYTES } from "../../../providers/fields";
import type { ProviderInfo } from "../../../providers/provider";
import { apiBase } from "../../../providers/requests";
import { textOf } from "../../../storage/files";
import { ActionButton } from "../../shared/actions";
import { Field, Form, Switch } from "../../shared/controls";
import { ProviderChoice, useWatchedProviders } from "../../shared/providers";
import { send } from "../../shared/send";
import { download, FileButton } from "../parts/files";
import { Panel } from "../parts/panel";
import type { ViewProps } from "../parts/route";
import { DefinitionForm } from "./definition-form";

const definitionOf = async (provider: string) => (await send({ type: "definition", provider })).definition;

const setWatched = (provider: string, isOn: boolean) =>
  isOn ? send({ type: "enable-provider", provider }) : send({ type: "remove-provider", provider });

async function saveAsJson(provider: string): Promise<void> {
  const text = `${JSON.stringify(await definitionOf(provider), null, 2)}\n`;
  download(new Blob([text], { type: "application/json" }), provider, "json");
}

async function load(file: File): Promise<string> {
  if (file.size > MAX_DEFINITION_FILE_BYTES) throw new Error(DEFINITION_TOO_LONG);
  await send({ type: "add-provider", definition: await textOf(file) });
  return "It is watched from now on.";
}

function Defined({ provider, edit }: { provider: ProviderInfo; edit: (definition: Definition) => void }) {
  const { id, name, isOff } = provider;
  return (
    <div class="row item">
      <p>
        <b>{name}</b> <code>{apiBase(provider)}</code>
        {isOff && <span class="muted"> Not watched in pages. It names its history, and a relay’s calls.</span>}
      </p>
      {!isOff && (
        <ActionButton label={`Edit ${name}`} action={() => definitionOf(id).then(edit)}>
          Edit
        </ActionButton>
      )}
      <ActionButton label={`Save as JSON: ${name}`} action={() => saveAsJson(id)}>
        Save as JSON
      </ActionButton>
      <ActionButton label={`${isOff ? "Watch" : "Remove"} ${name}`} action={() => setWatched(id, !!isOff)}>
        {isOff ? "Watch" : "Remove"}
      </ActionButton>
    </div>
  );
}

export function OtherApis({ report: { providers, presets } }: ViewProps) {
  const [form, setForm] = useState<{ edited?: Definition }>();
  return (
    <Panel title="Other APIs" id="providers">
      <fieldset class="presets">
        <legend class="muted">Also watch</legend>
        {presets.map(({ id, name }) => (
          <Switch
            key={id}
            on={providers.some((each) => each.id === id && !each.isOff)}
            set={(on) => setWatched(id, on)}
          >
            {name}
          </Switch>
        ))}
      </fieldset>
      {providers
        .filter(({ kind }) => kind === "defined")
        .map((provider) => (
          <Defined key={provider.id} provider={provider} edit={(edited) => setForm({ edited })} />
        ))}
      {form ? (
        <DefinitionForm key={form.edited?.id} edited={form.edited} close={() => setForm(undefined)} />
      ) : (
        <div class="row">
          <button type="button" onClick={() => setForm({})}>
            Add another API…
          </button>
          <FileButton label="Load a definition…" take={load} />
        </div>
      )}
      <p class="hint">Removing one, or switching it off, keeps its history.</p>
    </Panel>
  );
}

export function OwnAddresses() {
  const providers = useWatchedProviders();
  return (
    <Panel title="Your own addresses" id="addresses">
      <p>
        If your app’s server passes its pages’ calls on to an API, give the address that stands for that API’s base.
      </p>
      {providers.flatMap((provider) =>
        provider.addresses?.map((base) => (
          <div key={base} class="row item">
            <p>
              <code>{base}</code> stands for {provider.name}, <code>{apiBase(provider)}</code>
            </p>
            <ActionButton label={`Remove ${base}`} action={() => send({ type: "remove-address", base })}>
              Remove
            </ActionButton>
          </div>
        )),
      )}
      <Form
        button="Add"
        done="Calls under it are counted from now on."
        submit={({ text }) => send({ type: "add-address", provider: text("provider"), base: text("base") })}
      >
        <ProviderChoice providers={providers} />
        <Field label="Address" name="base" placeholder="https://app.example/api/scrape-proxy" />
      </Form>
    </Panel>
  );
}
