// A week's merchants, week on week.
import { Sparkline } from "charts";
import { Search } from "filter-bar";
import { Filter } from "filters";
import { formatNumber, computeRatio, formatSigned } from "format";
import { html } from "html";
import { OverviewHeader, Raised, Totals, formatHeadline, sumRuns, countVerdict } from "overview";
import { getHistory, report } from "report";
import {
  SIMILARITY_NOTE,
  RunTable,
  similarityColumns,
  raisedColumn,
  createRateColumn,
  createSubjectColumn,
  verdictColumn,
} from "table";
import { Choices, Figure } from "widgets";

// A run's `week` and `week_before` count its traces: all of them, then those of each outcome.
const getTraceCount = (week) => week?.[0] ?? 0;
const subtract = (a, b) => (a == null || b == null ? null : a - b);
const computeGrowth = (current, previous) => subtract(computeRatio(current, previous), 1);
const computeConformance = (run) => computeRatio(run.conforming, run.observed_traces);

const getConformanceHistory = (run) =>
  getHistory(run.subject)
    .map((week) => ({ ...week, value: computeRatio(week.conforming, week.traces) }))
    .filter((week) => week.value != null);

// If the previous week was not evaluated, its held-out traces give its conformance.
const getPreviousConformance = (run) =>
  getConformanceHistory(run).find(
    ({ day }) => Date.parse(run.day) - Date.parse(day) === 7 * 86_400_000,
  )?.value ?? subtract(1, run.false_alarm_rate);

const createChangeColumn = (key, quantity, unit, threshold, value) => ({
  key,
  value,
  name: html`Δ<span class="unseen"> ${quantity}</span>`,
  hint: `Change in ${quantity} since the week before`,
  cell: (run) => {
    const change = value(run);
    return html`<span class="change ${Math.abs(change) >= threshold ? "notable" : ""}">${change == null ? "–" : formatSigned(change, unit)}</span>`;
  },
});

function createOutcomeColumns(name, index) {
  const computeRate = (week) => computeRatio(week?.[index + 1], getTraceCount(week));
  return [
    createRateColumn(`outcome${index}`, name, (run) => computeRate(run.week)),
    createChangeColumn(`outcome${index}-change`, name, " pp", 0.05, (run) =>
      subtract(computeRate(run.week), computeRate(run.week_before)),
    ),
  ];
}

const columns = () => [
  createSubjectColumn("Merchant"),
  verdictColumn,
  raisedColumn,
  { key: "traces", name: "Traces", value: (run) => getTraceCount(run.week) },
  createChangeColumn("traces-change", "traces", "%", 0.25, (run) =>
    computeGrowth(getTraceCount(run.week), getTraceCount(run.week_before)),
  ),
  ...report.outcomes.flatMap(createOutcomeColumns),
  createRateColumn("conforming", "Conforming", computeConformance),
  createChangeColumn("conforming-change", "conforming traces", " pp", 0.05, (run) =>
    subtract(computeConformance(run), getPreviousConformance(run)),
  ),
  ...similarityColumns,
  ...(report.batches.length > 2
    ? [
        {
          key: "trend",
          name: "Trend",
          value: (run) => subtract(computeConformance(run), getConformanceHistory(run)[0]?.value),
          cell: (run) =>
            html`<${Sparkline} label="Conforming by week" points=${getConformanceHistory(run)} fromZero=${false} />`,
        },
      ]
    : []),
];

export function Merchants({ address }) {
  const filter = new Filter(address);
  const runs = report.runs.filter(
    (run) =>
      (address.verdict ?? run.verdict) === run.verdict && filter.matchesSearch(() => [run.name]),
  );
  const [current, previous] = ["week", "week_before"].map((key) =>
    sumRuns((run) => getTraceCount(run[key])),
  );
  const verdicts = [
    ["fail", "Changed"],
    ["unknown", "Not judged"],
    ["pass", "Unchanged"],
  ];
  return html`
    <${OverviewHeader} title=${formatHeadline("merchant")} about="Each merchant's week, against its own earlier weeks.">
      <${Figure} name="Merchants">${formatNumber(report.total_runs)}<//>
      <${Figure} name="Traces" note=${previous > 0 && `${formatSigned(computeGrowth(current, previous), "%")} on the week before`}>${formatNumber(current)}<//>
      <${Totals} />
    <//>
    <${Raised} title="What changed" />
    <div class="filters" role="search">
      <div class="line">
        <${Choices} label="Verdict" part="verdict" selected=${address.verdict ?? ""}
          choices=${[["", "All", report.total_runs], ...verdicts.map(([key, name]) => [key, name, countVerdict(key)])]} />
        <${Search} address=${address} hint="Search merchants" />
      </div>
    </div>
    <${RunTable} runs=${runs} columns=${columns()} address=${address} />
    <p class="muted small">
      Δ is the change since the week before, in per cent or in percentage points. ${SIMILARITY_NOTE}
    </p>`;
}
