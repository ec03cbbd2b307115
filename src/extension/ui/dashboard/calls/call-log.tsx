import { useMemo } from "preact/hooks";
import { accountsByKeyId, keyIdsOf } from "../../../../core/insights/history";
import { resolveRange } from "../../../../core/insights/range";
import type { Call } from "../../../../core/records/call";
import { providerNameIn } from "../../../../core/words/account";
import { accountTitle, plural } from "../../../../core/words/units";
import { ActionButton } from "../../shared/actions";
import { oneClick } from "../../shared/double-click";
import { useCalls } from "../data/use-calls";
import { filterCalls, OUTCOME_NAMES } from "../insights/call-filter";
import { callerKindOf, callsCsv, describeCredits } from "../insights/call-words";
import { download } from "../parts/files";
import { Panel, ReadProblem } from "../parts/panel";
import { chosenAccounts, setQuery, type ViewProps } from "../parts/route";
import { QueryInput, Select, Toolbar } from "../parts/toolbar";
import { CallTable } from "./call-table";
import { OutsideLog } from "./outside-log";

/** The filters that a link from the Overview has set. */
function LinkedFilters({ report, query, calls }: ViewProps & { calls: Call[] }) {
  const hint = report.accounts.flatMap(({ keys }) => keys).find(({ id }) => id === query.key)?.hint;
  const shown = {
    site: query.site && `${calls[0] ? callerKindOf([calls[0]]).toLowerCase() : "caller"}: ${query.site}`,
    noSite: query.noSite && "No site",
    provider: query.provider && providerNameIn(report, query.provider),
    endpoint: query.endpoint && `endpoint: ${query.endpoint}`,
    key: query.key && `key: …${hint ?? ""}`,
  };
  return Object.entries(shown).map(
    ([name, words]) =>
      words && (
        <button
          key={name}
          type="button"
          class="chip"
          title="Remove this filter"
          onClick={oneClick(() => setQuery({ [name]: undefined }))}
        >
          {words} <span aria-hidden="true">×</span>
        </button>
      ),
  );
}

export function CallLog(props: ViewProps) {
  const { report, query, now } = props;
  const range = resolveRange(query, now);
  const { value, error } = useCalls(report);
  const filterKey = JSON.stringify(query);
  const { calls, credits } = useMemo(() => {
    const titles = new Map([...accountsByKeyId(report.accounts)].map(([id, each]) => [id, accountTitle(each)]));
    const found = filterCalls(value?.calls ?? [], keyIdsOf(chosenAccounts(report, query)), range, query, titles);
    return { calls: found, credits: describeCredits(found, report.providers) };
  }, [value, filterKey, range.from, range.to]);

  async function exportCsv() {
    if (!value?.isWhole) throw new Error("The calls are still being read. Try again in a moment.");
    download(new Blob([callsCsv(calls, report.accounts)], { type: "text/csv" }), "calls", "csv");
  }
  return (
    <>
      <Toolbar {...props} range={range}>
        <Select
          label="Show"
          name="outcome"
          value={query.outcome}
          options={[["", "All calls"], ...Object.entries(OUTCOME_NAMES)]}
        />
        <QueryInput
          label="Search"
          look="search"
          type="search"
          name="q"
          shown={query.q ?? ""}
          placeholder="Search anything in the table, or a request id"
        />
      </Toolbar>
      <ReadProblem error={error} damaged={value?.damaged} />
      {value && (
        <Panel
          title={`${plural(calls.length, "call")}${credits.includes(" and ") ? ":" : ","} ${credits}${value.isWhole ? "" : " so far…"}`}
          aside={
            <>
              <LinkedFilters {...props} calls={calls} />
              <ActionButton action={exportCsv}>Export these as CSV</ActionButton>
            </>
          }
        >
          {value.isWhole && <OutsideLog {...props} range={range} oldestAt={value.calls.at(-1)?.startedAt ?? now} />}
          {calls.length > 0 ? (
            <CallTable key={filterKey} label="Call log" calls={calls} log={value.calls} accounts={report.accounts} />
          ) : (
            value.isWhole && <p class="muted">No call that was seen here matches.</p>
          )}
        </Panel>
      )}
    </>
  );
}
