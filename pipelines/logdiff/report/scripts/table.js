// A table of runs that sorts by any column. The sort order is kept in the address.
import { navigate, buildLink } from "address";
import { sql } from "commands";
import { formatCount, formatNumber, formatPercent } from "format";
import { html } from "html";
import { report } from "report";
import { TruncationNote, Verdict, usePaged } from "widgets";

const { compare } = new Intl.Collator("en", { numeric: true });

// A column is {key, name, value(run), cell?(run), text?}; it holds numbers unless `text` is set.
export const createSubjectColumn = (name) => ({
  key: "name",
  name,
  text: true,
  value: (run) => run.name,
  cell: (run) => html`<a class="subject" href=${buildLink({ run: run.run_id })}>${run.name}</a>`,
});

export const verdictColumn = {
  key: "verdict",
  name: "Verdict",
  text: true,
  value: (run) => ["fail", "unknown", "pass"].indexOf(run.verdict),
  cell: (run) => html`<span title=${run.reason}><${Verdict} verdict=${run.verdict} /></span>`,
};

export const raisedColumn = { key: "raised", name: "Raised", value: (run) => run.counts.raised };

export const tracesColumn = { key: "traces", name: "Traces", value: (run) => run.observed_traces };

export const createRateColumn = (key, name, value, hint) => ({
  key,
  name,
  value,
  hint,
  cell: (run) => formatPercent(value(run)),
});

export const similarityColumns = report.runs.some((run) => run.similarity)
  ? ["traffic", "language", "structure"].map((key) =>
      createRateColumn(
        key,
        `Same ${key}`,
        (run) => run.similarity?.[key],
        `F-measure of the two models' ${key}`,
      ),
    )
  : [];

export const SIMILARITY_NOTE =
  similarityColumns.length > 0 &&
  "The “same” columns compare a model of the judged traces with the reference's. " +
    "They vary with the sample even where nothing changed, and decide no verdict.";

function sortRuns(runs, { value }, direction) {
  // Missing values go last in both directions.
  return runs
    .map((run) => [value(run), run])
    .sort(([a], [b]) =>
      a == null || b == null
        ? (a == null) - (b == null)
        : direction * (typeof a === "string" ? compare(a, b) : a - b),
    )
    .map(([, run]) => run);
}

export function RunTable({ runs, columns, address }) {
  const direction = address.sort?.startsWith("-") ? -1 : 1;
  const sortColumn = columns.find(({ key }) => key === address.sort?.replace(/^-/, ""));
  const [visibleItems, moreButton] = usePaged(
    sortColumn ? sortRuns(runs, sortColumn, direction) : runs,
    50,
  );
  const getNextSortKey = (column) =>
    ((column === sortColumn ? direction > 0 : !column.text) ? "-" : "") + column.key;
  return html`
    <div class="card">
      <div class="scroll">
        <table class="runs">
          <thead><tr>
            ${columns.map(
              (column) => html`
              <th scope="col" class=${column.text ? "" : "number"} title=${column.hint}
                aria-sort=${column === sortColumn ? (direction > 0 ? "ascending" : "descending") : undefined}>
                <button onClick=${() => navigate({ sort: getNextSortKey(column) })}>${column.name}</button>
              </th>`,
            )}
          </tr></thead>
          <tbody>
            ${visibleItems.map(
              (run) => html`
              <tr key=${run.run_id}>
                ${columns.map(
                  ({ text, cell, value }) => html`
                  <td class=${text ? "" : "number"}>${cell ? cell(run) : formatNumber(value(run))}</td>`,
                )}
              </tr>`,
            )}
          </tbody>
        </table>
      </div>
      ${!visibleItems.length && html`<p class="empty">Nothing matches.</p>`}
      ${moreButton}
    </div>
    ${
      report.runs.length < report.total_runs &&
      html`
      <${TruncationNote} query=${sql.runs()}>
        This page holds ${formatNumber(report.runs.length)} of ${formatCount(report.total_runs, "run")}, failed ones first.
      <//>`
    }`;
}
