// What the pages of the three workflows share.
import { buildLink } from "address";
import { FindingList } from "findings";
import { capitalise, formatCount, formatNumber, formatPercent, computeRatio } from "format";
import { html } from "html";
import { Checks } from "quality";
import { report } from "report";
import { Figure, Headline, Section, usePaged } from "widgets";

const { d3 } = globalThis;

export const sumRuns = (value, runs = report.runs) => d3.sum(runs, value);

const evaluatedRuns = report.runs.filter((run) => run.conforming != null);

export const countVerdict = (verdict) => report.verdicts[verdict] ?? 0;

/** Return a headline such as "2 of 40 merchants changed". */
export function formatHeadline(noun) {
  const all = formatCount(report.total_runs, noun);
  if (countVerdict("fail")) return `${formatNumber(countVerdict("fail"))} of ${all} changed`;
  if (!countVerdict("pass")) return "Could not be judged";
  return `No change in ${countVerdict("unknown") ? `${formatNumber(countVerdict("pass"))} of ` : ""}${all}`;
}

export function OverviewHeader({ title, about, children }) {
  const unknown = report.runs.filter((run) => run.verdict === "unknown");
  const failed = report.checks.filter((check) => !check.passed);
  return html`
    <header class="card">
      <${Headline} verdict=${report.runs[0].verdict} title=${title}>
        <p><b>${report.title}.</b> ${about}</p>
        ${
          unknown.length > 0 &&
          html`
          <p>
            Not judged: <b>${unknown[0].name}</b>${countVerdict("unknown") > 1 && ` and ${formatNumber(countVerdict("unknown") - 1)} more`}.${" "}
            ${capitalise(unknown[0].reason)}.
          </p>`
        }
      <//>
      <dl class="figures">
        ${children}
        ${
          report.checks.length > 0 &&
          html`
          <${Figure} name="Data quality" note="checks passed">
            <span class="toned ${failed.length ? "fail" : "pass"}">
              ${report.checks.length - failed.length} of ${report.checks.length}
            </span>
          <//>`
        }
      </dl>
    </header>
    ${failed.length > 0 && html`<${Checks} title="Failed quality checks" checks=${failed} />`}`;
}

export function Totals() {
  const conforming = sumRuns((run) => run.conforming);
  const traces = sumRuns((run) => run.observed_traces, evaluatedRuns);
  return html`
    <${Figure} name="Conforming">${formatPercent(computeRatio(conforming, traces))}<//>
    <${Figure} name="Raised findings">${formatNumber(sumRuns((run) => run.counts.raised))}<//>`;
}

/** A row for each raised finding, from the run in which it has the most traces. */
export const raisedFindingRows = d3
  .groups(
    report.runs.flatMap((run) =>
      run.raised.map((finding) => ({
        run,
        finding,
        href: buildLink({ run: run.run_id, finding: finding.finding_id }),
      })),
    ),
    ({ finding }) => finding.finding_id,
  )
  .map(([, rows]) => {
    const [first, ...elsewhere] = d3.sort(rows, ({ finding }) => -finding.traces);
    return { ...first, elsewhere, traces: d3.sum(rows, ({ finding }) => finding.traces) };
  });

export function Raised({ title, byTraces }) {
  const [visibleItems, moreButton] = usePaged(
    d3.sort(
      raisedFindingRows,
      (row) => (byTraces ? 0 : row.finding.rank),
      (row) => -row.traces,
    ),
    5,
  );
  const [embeddedCount, raised] = [
    sumRuns((run) => run.raised.length),
    sumRuns((run) => run.counts.raised),
  ];
  return (
    visibleItems.length > 0 &&
    html`
    <${Section} title=${title} note=${embeddedCount < raised && `${formatNumber(embeddedCount)} of ${formatNumber(raised)} findings fit on this page`} flush>
      <${FindingList} rows=${visibleItems} />${moreButton}
    <//>`
  );
}
