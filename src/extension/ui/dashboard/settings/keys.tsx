import { Field, Form } from "../../shared/controls";
import { TrackedKeys } from "../../shared/detail/balance-source";
import { TrackKeyForm } from "../../shared/detail/track-key-form";
import { send } from "../../shared/send";
import type { ViewProps } from "../parts/route";
import { Part } from "./part";

export const Keys = ({ report }: ViewProps) => (
  <>
    <Part>
      {report.accounts.map((account) => (
        <TrackedKeys key={account.id} account={account} prefix={`${account.providerName} key`} />
      ))}
    </Part>
    <Part>
      <TrackKeyForm />
    </Part>
    <Part>
      <Form
        button="Save"
        done="Saved."
        submit={({ changed }) => send({ type: "update-settings", readEveryMinutes: changed("minutes") })}
      >
        <Field label="Minutes between readings" name="minutes" value={report.settings.readEveryMinutes} narrow />
      </Form>
    </Part>
  </>
);
