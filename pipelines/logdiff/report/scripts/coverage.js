// How much of the live traffic the tests cover, and the largest gaps.
import { formatNumber, formatPercent, computeRatio } from "format";
import { html } from "html";
import { OverviewHeader, Raised, raisedFindingRows, sumRuns } from "overview";
import { report } from "report";
import { Scenarios } from "scenarios";
import { RunTable, raisedColumn, createSubjectColumn, tracesColumn, verdictColumn } from "table";
import { Bar, Figure } from "widgets";

const computeCoverage = (run) => computeRatio(run.conforming, run.observed_traces);

const COLUMNS = [
  createSubjectColumn("Release"),
  verdictColumn,
  {
    key: "covered",
    name: "Covered",
    value: computeCoverage,
    cell: (run) =>
      html`<span class="meter"><${Bar} rate=${computeCoverage(run)} />${formatPercent(computeCoverage(run))}</span>`,
  },
  { ...tracesColumn, name: "Live traces" },
  { key: "tests", name: "Test traces", value: (run) => run.reference_traces },
  { ...raisedColumn, name: "Gaps" },
];

export function Coverage({ address }) {
  // Traffic of a release that has no tests counts as not covered.
  const [live, conforming] = [
    sumRuns((run) => run.observed_traces),
    sumRuns((run) => run.conforming),
  ];
  const isEvaluated = report.runs.some((run) => run.conforming != null);
  const title = isEvaluated
    ? `The tests cover ${formatPercent(computeRatio(conforming, live))} of live traffic`
    : "Could not be judged";
  return html`
    <${OverviewHeader} title=${title} about="Live traces, against the robot tests of their release.">
      <${Figure} name="Live traces">${formatNumber(live)}<//>
      <${Figure} name="Not covered" note=${formatPercent(computeRatio(live - conforming, live))}>${formatNumber(live - conforming)}<//>
      <${Figure} name="Test traces">${formatNumber(sumRuns((run) => run.reference_traces))}<//>
      <${Figure} name="Gaps">${formatNumber(raisedFindingRows.length)}<//>
    <//>
    <${Raised} title="The largest gaps" byTraces />
    <${Scenarios} runs=${report.runs} />
    <${RunTable} runs=${report.runs} columns=${COLUMNS} address=${address} />`;
}
