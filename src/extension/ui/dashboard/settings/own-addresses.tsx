import { useState } from "preact/hooks";
import { apiBase } from "../../../../core/providers/requests";
import { ActionButton } from "../../shared/actions";
import { Field, Form } from "../../shared/controls";
import { ProviderChoice, useWatchedProviders } from "../../shared/providers";
import { send } from "../../shared/send";
import type { ViewProps } from "../parts/route";
import { rethrowWith } from "./field-labels";
import { Part } from "./part";

const LABELS = { provider: "Provider", base: "Address" };

/** The key is checked first, so that a wrong one adds nothing. */
async function addAddress(provider: string, base: string, key: string): Promise<void> {
  const { account } = key.trim() ? await send({ type: "add-key", provider, key }) : {};
  await send({ type: "add-address", provider, base, account }).catch(rethrowWith(LABELS));
}

export function OwnAddresses({ report }: ViewProps) {
  const providers = useWatchedProviders();
  const [chosenId = providers[0]?.id, setChosenId] = useState<string>();
  const takesKey = report.keyOwners.some(({ id }) => id === chosenId);
  return (
    <>
      {providers.flatMap((provider) =>
        provider.addresses?.map((base) => (
          <div key={base} class="row item part">
            <p>
              <code>{base}</code> passes calls on to {provider.name}, <code>{apiBase(provider)}</code>
            </p>
            <ActionButton label={`Remove ${base}`} action={() => send({ type: "remove-address", base })}>
              Remove
            </ActionButton>
          </div>
        )),
      )}
      <Part>
        <Form
          button="Add"
          done="Calls to it are counted from now on."
          submit={async ({ text }) => {
            await addAddress(text("provider"), text("base"), takesKey ? text("key") : "");
            setChosenId(undefined);
          }}
        >
          <ProviderChoice providers={providers} onChoice={setChosenId} />
          <Field label={LABELS.base} name="base" placeholder="https://app.example/api/scrape-proxy" />
          {takesKey && <Field label="Its API key (optional)" name="key" secret />}
        </Form>
        {takesKey && (
          <p class="hint">With the key that your server uses, its calls and that key’s balance are on one card.</p>
        )}
      </Part>
    </>
  );
}
