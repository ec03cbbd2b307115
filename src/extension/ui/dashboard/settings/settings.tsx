import type { FunctionComponent } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { linkTo } from "../../shared/links";
import type { ViewProps } from "../parts/route";
import { Alerts } from "./alerts";
import { BackupAndErase } from "./backup-and-erase";
import { IgnoredSites } from "./ignored-sites";
import { Keys } from "./keys";
import { OwnAddresses } from "./own-addresses";
import { OtherApis } from "./providers";
import { Scripts } from "./scripts";

interface Section {
  title: string;
  lead: string;
  Content: FunctionComponent<ViewProps>;
}

/** By their names in the address. */
const SECTIONS = {
  alerts: { title: "Notifications", lead: "Choose what Quota Watch interrupts you for.", Content: Alerts },
  keys: {
    title: "API keys",
    lead: "With your key, Quota Watch reads the balance regularly, so it stays right when scripts spend too.",
    Content: Keys,
  },
  scripts: {
    title: "Scripts",
    lead: "A browser cannot see what your scripts spend. The quota-watch command can, and reports here.",
    Content: Scripts,
  },
  providers: {
    title: "More APIs",
    lead: "Switch on an API that Quota Watch knows, or describe your own.",
    Content: OtherApis,
  },
  addresses: {
    title: "Your own server",
    lead: "Does your site call the API through your own server? Enter that server’s address.",
    Content: OwnAddresses,
  },
  watching: {
    title: "Ignored sites",
    lead: "Calls from these sites and scripts are not counted.",
    Content: IgnoredSites,
  },
  data: { title: "Backup and erase", lead: "All your data is in this browser alone.", Content: BackupAndErase },
} satisfies Record<string, Section>;

type SectionId = keyof typeof SECTIONS;

function sectionOf(name = ""): SectionId {
  if (name === "erase") return "data";
  return Object.hasOwn(SECTIONS, name) ? (name as SectionId) : "alerts";
}

export function Settings(props: ViewProps) {
  const id = sectionOf(props.query.section);
  const { title, lead, Content } = SECTIONS[id];
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    if (document.activeElement?.closest(".indexed > nav")) heading.current?.focus();
  }, [id]);
  return (
    <div class="indexed">
      <nav aria-label="Settings">
        {Object.entries(SECTIONS).map(([section, each]) => (
          <a key={section} {...linkTo("settings", { section })} aria-current={section === id}>
            {each.title}
          </a>
        ))}
      </nav>
      <section key={id} id={id} class="sections setting">
        <div>
          <h2 ref={heading} tabIndex={-1}>
            {title}
          </h2>
          <p class="muted">{lead}</p>
        </div>
        {/* What a section said of an earlier profile is no longer true, but for the one that erased it. */}
        <div key={id === "data" || props.report.history.source} class="card">
          <Content {...props} />
        </div>
      </section>
    </div>
  );
}
