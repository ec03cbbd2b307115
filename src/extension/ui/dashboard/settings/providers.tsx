import { useLayoutEffect, useState } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import type { Definition } from "../../../../core/providers/definition";
import { DEFINITION_TOO_LONG, MAX_DEFINITION_FILE_BYTES } from "../../../../core/providers/fields";
import type { ProviderInfo } from "../../../../core/providers/provider";
import { apiBase } from "../../../../core/providers/requests";
import { textOf } from "../../../storage/files";
import { ActionButton } from "../../shared/actions";
import { Switch } from "../../shared/controls";
import { send } from "../../shared/send";
import { useQuestion } from "../../shared/use-question";
import { download, FileButton } from "../parts/files";
import { setQuery, type ViewProps } from "../parts/route";
import { DefinitionForm } from "./definition-form";
import { Part } from "./part";

const definitionOf = async (provider: string) => (await send({ type: "definition", provider })).definition;

const watch = (provider: string) => send({ type: "enable-provider", provider });
const stopWatching = (provider: string) => send({ type: "remove-provider", provider });

/** Names the keys that go when a provider is no longer watched. Empty if there are none. */
function describeLostKeys(accounts: AccountReport[]): string {
  const endings = accounts.flatMap(({ keys }) => keys.flatMap(({ tracked, hint }) => (tracked ? `…${hint}` : [])));
  if (endings.length === 0) return "";
  const list = new Intl.ListFormat("en-GB").format(endings);
  return endings.length === 1 ? `Its API key ${list} is deleted.` : `Its API keys ${list} are deleted.`;
}

async function saveAsJson(provider: string): Promise<void> {
  const text = `${JSON.stringify(await definitionOf(provider), null, 2)}\n`;
  download(new Blob([text], { type: "application/json" }), provider, "json");
}

async function load(file: File): Promise<string> {
  if (file.size > MAX_DEFINITION_FILE_BYTES) throw new Error(DEFINITION_TOO_LONG);
  await send({ type: "add-provider", definition: await textOf(file) });
  return "It is watched from now on.";
}

function Preset({ id, name, isOn, accounts }: { id: string; name: string; isOn: boolean; accounts: AccountReport[] }) {
  const { ask, withdraw, question } = useQuestion();
  async function set(on: boolean) {
    withdraw();
    if (on) return watch(id);
    const lostKeys = describeLostKeys(accounts);
    const words = `Stop watching ${name}? ${lostKeys} Its history and addresses stay.`;
    if (!lostKeys || (await ask({ words, confirm: "Stop watching" }))) await stopWatching(id);
  }
  return (
    <>
      <Switch on={isOn} set={set}>
        {name}
      </Switch>
      {question}
    </>
  );
}

interface DefinedProps {
  provider: ProviderInfo;
  accounts: AccountReport[];
  edit: (definition: Definition) => void;
}

function Defined({ provider, accounts, edit }: DefinedProps) {
  const { id, name, isOff } = provider;
  const { ask, question } = useQuestion();
  async function remove() {
    const words =
      accounts.length > 0
        ? `Stop watching ${name}? ${describeLostKeys(accounts)} Its history, definition and addresses stay.`
        : `Delete the definition of ${name}, and its addresses? This cannot be undone.`;
    if (await ask({ words, confirm: "Remove" })) await stopWatching(id);
  }
  return (
    <div class="row item part">
      <p>
        <b>{name}</b> <code>{apiBase(provider)}</code>
        {isOff && <span class="muted"> Not watched in pages. Its history, and calls from scripts, still show.</span>}
      </p>
      {!isOff && (
        <ActionButton label={`Edit ${name}`} action={() => definitionOf(id).then(edit)}>
          Edit
        </ActionButton>
      )}
      <ActionButton label={`Save as JSON: ${name}`} action={() => saveAsJson(id)}>
        Save as JSON
      </ActionButton>
      <ActionButton label={`${isOff ? "Watch" : "Remove"} ${name}`} action={isOff ? () => watch(id) : remove}>
        {isOff ? "Watch" : "Remove"}
      </ActionButton>
      {question}
    </div>
  );
}

export function OtherApis({ report: { providers, presets, accounts }, query }: ViewProps) {
  const accountsOf = (id: string) => accounts.filter(({ provider }) => provider === id);
  const [form, setForm] = useState<{ edited?: Definition }>();
  useLayoutEffect(() => {
    // A link to a definition that is gone leaves the list as it is.
    if (query.edit)
      definitionOf(query.edit).then(
        (edited) => setForm({ edited }),
        () => {},
      );
  }, [query.edit]);
  function close() {
    setForm(undefined);
    setQuery({ edit: undefined });
  }
  return (
    <>
      <Part>
        <fieldset class="presets">
          <legend>
            <b>Also watch</b>
          </legend>
          {presets.map(({ id, name }) => (
            <Preset
              key={id}
              id={id}
              name={name}
              isOn={providers.some((each) => each.id === id && !each.isOff)}
              accounts={accountsOf(id)}
            />
          ))}
        </fieldset>
      </Part>
      {providers
        .filter(({ kind }) => kind === "defined")
        .map((provider) => (
          <Defined
            key={provider.id}
            provider={provider}
            accounts={accountsOf(provider.id)}
            edit={(edited) => setForm({ edited })}
          />
        ))}
      <Part>
        {form ? (
          <DefinitionForm key={form.edited?.id} edited={form.edited} close={close} isForKey={!!query.edit} />
        ) : (
          <div class="row">
            <button type="button" onClick={() => setForm({})}>
              Add another API…
            </button>
            <FileButton label="Load a definition…" take={load} />
          </div>
        )}
      </Part>
    </>
  );
}
