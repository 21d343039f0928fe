// A day's releases, each against the one before it, and their history.
import { LineChart } from "charts";
import { formatNumber, computeRatio, formatDay } from "format";
import { html } from "html";
import { OverviewHeader, Raised, Totals, formatHeadline, sumRuns } from "overview";
import { getHistory, report, storeDirectoryUrl } from "report";
import {
  SIMILARITY_NOTE,
  RunTable,
  similarityColumns,
  raisedColumn,
  createRateColumn,
  createSubjectColumn,
  tracesColumn,
  verdictColumn,
} from "table";
import { Figure, VERDICT_ICONS, Section } from "widgets";

const MAX_SERIES = 6;
const COLUMNS = [
  createSubjectColumn("Release"),
  verdictColumn,
  {
    key: "against",
    name: "Against",
    text: true,
    value: (run) => run.reference,
    cell: (run) => run.reference || "–",
  },
  raisedColumn,
  tracesColumn,
  createRateColumn("conforming", "Conforming", (run) =>
    computeRatio(run.conforming, run.observed_traces),
  ),
  ...similarityColumns,
];

export const Releases = ({ address }) => html`
  <${OverviewHeader} title=${formatHeadline("release")} about="Each release seen that day, against the release before it.">
    <${Figure} name="Releases">${formatNumber(report.total_runs)}<//>
    <${Figure} name="Traces">${formatNumber(sumRuns((run) => run.observed_traces))}<//>
    <${Totals} />
  <//>
  <${Raised} title="What changed" />
  <${RunTable} runs=${report.runs} columns=${COLUMNS} address=${address} />
  <p class="muted small">${SIMILARITY_NOTE}</p>
  ${report.batches.length > 1 && html`<${History} />`}`;

function History() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const releases = report.history
    .flatMap(({ subject }) => subject ?? [])
    .sort(compare)
    .reverse();
  const series = releases
    .map((name) => ({
      name,
      points: getHistory(name)
        .filter((run) => run.conforming != null && run.traces)
        .map((run) => ({ ...run, value: 1 - run.conforming / run.traces })),
    }))
    .filter(({ points }) => points.length)
    .slice(0, MAX_SERIES);
  return html`
    <${Section} title="History" note="Share of traces that deviate, and verdicts">
      <${LineChart} label="The share of each release's traces that deviate, by day" series=${series} />
      <div class="scroll">
        <table class="calendar">
          <tr><td />${report.batches.map(({ day }) => html`<th scope="col">${formatDay(day)}</th>`)}</tr>
          ${releases.map((release) => html`<tr><th scope="row">${release}</th><${Days} release=${release} /></tr>`)}
        </table>
      </div>
    <//>`;
}

const Days = ({ release }) =>
  report.batches.map(({ batch_id, day }, batch) => {
    const run = getHistory(release).find((run) => run.batch === batch);
    const text = run && `${release}, ${day}: ${run.verdict}, ${formatNumber(run.traces)} traces`;
    return html`
    <td>${
      run &&
      html`
      <a class=${run.verdict} title=${text} aria-label=${text}
        href=${storeDirectoryUrl ? `${storeDirectoryUrl}reports/${batch_id}.html` : undefined}>${VERDICT_ICONS[run.verdict]}</a>`
    }
    </td>`;
  });
