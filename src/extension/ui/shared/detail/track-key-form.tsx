import type { AccountReport } from "../../../../core/figures/figures";
import { accountTitle } from "../../../../core/words/units";
import { Field, Form } from "../controls";
import { linkTo } from "../links";
import { ProviderChoice, useProviders } from "../providers";
import { send } from "../send";

/** Without an account, it asks for the provider. */
export function TrackKeyForm({ account }: { account?: AccountReport }) {
  const trackable = useProviders().filter(({ usage }) => usage);

  async function track(provider: string, key: string) {
    const { account: ownerId } = await send({ type: "track", provider, key, account: account?.id });
    const { accounts } = await send({ type: "report" });
    const owner = accounts.find(({ id }) => id === ownerId);
    const isOwn = owner?.keys.some((each) => account?.keys.some(({ id }) => id === each.id));
    if (!account || !owner || isOwn) return "The key is added, and its balance is read from now on.";
    const hasTakenOver = accounts.some(({ id, replacedBy }) => id === account.id && replacedBy === owner.id);
    return (
      <>
        {hasTakenOver ? "The new key takes over" : "That is not this account’s key"}. It was added to{" "}
        <a {...linkTo("accounts", { account: owner.id })}>{accountTitle(owner)}</a>.
      </>
    );
  }
  return (
    <>
      <Form button="Add key" submit={({ text }) => track(account?.provider ?? text("provider"), text("key"))}>
        {!account && <ProviderChoice providers={trackable} />}
        <Field label="API key" name="key" secret />
      </Form>
      <p class="hint">Reading a balance is free. The key stays in this browser, and goes only to its provider.</p>
    </>
  );
}
