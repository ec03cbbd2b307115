import { Queue } from "../../../core/utilities/queue";
import type { RelayOptions, Secrets } from "../control/control";
import { saveSecrets, secretsIn } from "../data-folder/saved-settings";
import type { RelayFigures } from "../figures/relay-figures";
import type { Guard } from "../guard/guard";
import type { Joining, Team } from "../team/team";

type Terms = Pick<Joining, "role" | "mustAnswer">;

/** The webhook and the team in force: what a command last gave, or else what `set` has saved. */
export class SecretSettings {
  /** What was given and not saved. */
  unsaved: Secrets = {};
  team: Team | undefined;
  #saved: Secrets;
  readonly #changes = new Queue();

  /** `onCalls` is called when the team has brought calls. */
  constructor(
    private readonly figures: RelayFigures,
    private readonly guard: Guard,
    private readonly options: RelayOptions,
    private readonly onCalls: () => void,
  ) {
    this.#saved = secretsIn(figures.folder);
  }

  get webhook(): string | undefined {
    return { ...this.#saved, ...this.unsaved }.webhook ?? undefined;
  }

  /** A team that is new to this folder must answer, or nothing changes. One that it has been in may be away. */
  apply({ webhook, team, foundsTeam }: Secrets & Pick<RelayOptions, "foundsTeam">, isSaved = false): Promise<void> {
    const given = { ...(webhook !== undefined && { webhook }), ...(team !== undefined && { team }) };
    const change = async () => {
      // One job's `--team none` must not free the later ones from the saved team's caps.
      if (this.unsaved.team === null) delete this.unsaved.team;
      const url = { ...this.#saved, ...this.unsaved, ...given }.team ?? undefined;
      await this.#join(url, { role: foundsTeam ? "founds" : "joins", mustAnswer: isSaved && Boolean(team) });
      if (isSaved) saveSecrets(this.figures.folder, given);
      this.#saved = secretsIn(this.figures.folder);
      const all = Object.entries({ ...this.unsaved, ...given });
      this.unsaved = Object.fromEntries(all.filter(([name]) => !(isSaved && name in given)));
    };
    return this.#changes.add(change);
  }

  async close(): Promise<void> {
    await this.team?.handIn();
    this.abandon();
  }

  abandon(): void {
    this.team?.leave();
  }

  async #join(url: string | undefined, terms: Terms): Promise<void> {
    if (url === this.team?.url) return this.team?.sync();
    const last = this.team;
    await this.close();
    try {
      await this.#start(url, terms);
    } catch (error) {
      await this.#start(last?.url, { role: "joins", mustAnswer: false });
      throw error;
    }
  }

  async #start(url: string | undefined, terms: Terms): Promise<void> {
    // An alert such as a low balance needs the whole team's calls. The relay of a job goes by its own.
    const wantsCalls = () => Boolean(this.options.isStartedByHand && this.webhook);
    const joining = { ...terms, wantsCalls, onCalls: this.onCalls };
    // A machine on its own loads none of this.
    this.team = url ? await (await import("../team/team")).Team.join(url, this.figures, joining) : undefined;
    this.guard.team = this.team?.counts;
  }
}
