import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Definition } from "../../../../core/providers/definition";
import { parseJson } from "../../../../core/providers/fields";
import { Field, Form } from "../../shared/controls";
import { send } from "../../shared/send";
import { idFor } from "./definition-id";
import { rethrowWith } from "./field-labels";
import { readSample, type SampleNumber } from "./sample-numbers";

type Source = Definition["balance"];

const KEY_PLACES = { bearer: "As a bearer token", header: "In a header", query: "In the URL" };

const LABELS = {
  name: "Name",
  base: "Base URL",
  "key.header": "The header’s name",
  "key.query": "The parameter’s name",
  "cost.body": "A call’s cost",
  "cost.header": "A call’s cost",
  "balance.body": "The credits left",
  "balance.header": "The credits left",
};

const nameOf = ({ body, header }: NonNullable<Source>) => body ?? `header ${header}`;

function NumberChoice(props: { label: string; name: string; kept: Source; numbers: SampleNumber[] }) {
  const { label, name, kept, numbers } = props;
  const choices = new Map(kept && [[JSON.stringify(kept), nameOf(kept)]]);
  for (const { source, value } of numbers) choices.set(JSON.stringify(source), `${nameOf(source)}: ${value}`);
  const [chosen, setChosen] = useState<string>(JSON.stringify(kept) ?? "");
  // It outlasts the sample that it came from, so that the cost and the balance can be in different replies.
  if (chosen && !choices.has(chosen)) choices.set(chosen, nameOf(JSON.parse(chosen)));
  return (
    <label class="field">
      {label}
      <select name={name} value={chosen} onChange={({ currentTarget }) => setChosen(currentTarget.value)}>
        <option value="">Not in the reply</option>
        {[...choices].map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

/** What the form has no field for is edited as JSON. So is a key that can be in several places. */
function splitUp({ id: _, name, base, cost, balance, key, ...rest }: Partial<Definition>) {
  const place = Array.isArray(key) || key?.body ? undefined : key;
  const more = key && !place ? { key, ...rest } : rest;
  return { name, base, cost, balance, place, more: Object.keys(more).length > 0 ? JSON.stringify(more, null, 2) : "" };
}

interface Props {
  edited?: Definition;
  /** The user has come to say where the key is sent. */
  isForKey: boolean;
  close: () => void;
}

/** The sample stays in this page, and is gone when the form closes. */
export function DefinitionForm({ edited, isForKey, close }: Props) {
  const { name, base, cost, balance, place, more } = splitUp(edited ?? {});
  const [keyPlace, setKeyPlace] = useState(place?.query ? "query" : place ? "header" : "bearer");
  const [sample, setSample] = useState("");
  const { numbers, fault } = useMemo(() => readSample(sample), [sample]);

  const form = useRef<HTMLFieldSetElement>(null);
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>(isForKey ? "[name=keyPlace]" : "input")?.focus(), []);

  async function save(text: (name: string) => string) {
    const others = parseJson(text("more").trim() || "{}");
    if (typeof others !== "object" || !others || Array.isArray(others)) {
      throw new Error("The further fields must be one JSON object. Check its quotes and commas.");
    }
    const definition = {
      id: edited?.id ?? idFor(text("name"), text("base"), await send({ type: "report" })),
      name: text("name"),
      base: text("base"),
      key: keyPlace === "bearer" ? undefined : { [keyPlace]: text("keyName") },
      cost: parseJson(text("cost")),
      balance: parseJson(text("balance")),
      ...others,
      ...(edited && { id: edited.id }),
    };
    const saving = edited ? send({ type: "edit-provider", definition }) : send({ type: "add-provider", definition });
    await saving.catch(rethrowWith(LABELS));
    close();
  }

  return (
    <fieldset class="definition" ref={form}>
      <legend>{edited ? `Edit ${edited.name}` : "Another API"}</legend>
      <Form button="Save" cancel={close} submit={({ text }) => save(text)}>
        <Field label={LABELS.name} name="name" value={name} placeholder="Acme Search" narrow />
        <Field label={LABELS.base} name="base" value={base} placeholder="https://api.acme.example/v2" />
        <div class="row">
          <label class="field narrow">
            The key is sent
            <select name="keyPlace" value={keyPlace} onChange={({ currentTarget }) => setKeyPlace(currentTarget.value)}>
              {Object.entries(KEY_PLACES).map(([value, words]) => (
                <option key={value} value={value}>
                  {words}
                </option>
              ))}
            </select>
          </label>
          {keyPlace !== "bearer" && (
            <Field
              label={LABELS[keyPlace === "header" ? "key.header" : "key.query"]}
              name="keyName"
              value={place?.header ?? place?.query}
              placeholder={keyPlace === "header" ? "x-api-key" : "api_key"}
            />
          )}
        </div>
        <label class="field whole">
          A sample reply, to pick its numbers from. It is not kept
          <textarea
            name="sample"
            rows={4}
            spellcheck={false}
            autocomplete="off"
            onInput={({ currentTarget }) => setSample(currentTarget.value)}
          />
          <span class="failed" role="status">
            {fault}
          </span>
        </label>
        <NumberChoice label={LABELS["cost.body"]} name="cost" kept={cost} numbers={numbers} />
        <NumberChoice label={LABELS["balance.body"]} name="balance" kept={balance} numbers={numbers} />
        <details class="whole" open={more !== ""}>
          <summary>Prices, refusals and jobs</summary>
          <label class="field">
            Further fields of the definition, as JSON
            <textarea
              name="more"
              rows={5}
              spellcheck={false}
              defaultValue={more}
              placeholder='{ "endpoints": [{ "route": "POST /search", "price": 2 }], "outOfCredits": [402] }'
            />
          </label>
        </details>
      </Form>
    </fieldset>
  );
}
