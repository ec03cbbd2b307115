import { ActionButton } from "../../shared/actions";
import { Field, Form } from "../../shared/controls";
import { send } from "../../shared/send";
import type { ViewProps } from "../parts/route";
import { Part } from "./part";

const setIgnored = (site: string, ignored: boolean) => send({ type: "ignore-site", site, ignored });

export const IgnoredSites = ({ report: { settings } }: ViewProps) => (
  <>
    <Part>
      <Form button="Ignore" submit={({ text }) => setIgnored(text("site"), true)}>
        <Field label="Site or script" name="site" placeholder="example.com or nightly.py" />
      </Form>
    </Part>
    <div aria-live="polite">
      {settings.ignoredSites.map((site) => (
        <div key={site} class="row item part">
          <p>{site} is ignored.</p>
          <ActionButton label={`Watch again: ${site}`} action={() => setIgnored(site, false)}>
            Watch again
          </ActionButton>
        </div>
      ))}
    </div>
  </>
);
