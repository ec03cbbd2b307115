import { PROVIDERS, type ProviderId } from "../../../providers/registry";
import { Field, Form } from "../controls";
import { send } from "../send";

const TRACKABLE = PROVIDERS.filter(({ usage }) => usage);

/** Without a provider, it asks for one. */
export function TrackKeyForm({ provider }: { provider?: ProviderId }) {
  return (
    <>
      <Form
        button="Track"
        done="The key is tracked from now on."
        clears
        submit={(text) =>
          send({ type: "track", provider: provider ?? (text("provider") as ProviderId), key: text("key") })
        }
      >
        {!provider && (
          <label class="field narrow">
            Provider
            <select name="provider">
              {TRACKABLE.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </select>
          </label>
        )}
        <Field label="API key" name="key" secret />
      </Form>
      <p class="hint">Readings are free. The key stays in this browser, and is sent only to its own provider.</p>
    </>
  );
}
