// A run's findings, as a ranked list.
import { buildRelativeLink } from "address";
import { Sparkline } from "charts";
import { sql } from "commands";
import { FilterBar } from "filter-bar";
import { formatCount, formatDuration, formatNumber, formatPercent, computeRatio } from "format";
import { html } from "html";
import { report, getTrend } from "report";
import { Bar, Choices, TruncationNote, Section, Sentence, usePaged } from "widgets";

const KINDS = {
  added: ["+", "added"],
  skipped: ["−", "skipped"],
  vanished: ["∅", "skipped"],
  renamed: ["≈", "plain"],
  moved: ["⇅", "changed"],
  replaced: ["⇄", "changed"],
  shifted: ["%", "changed"],
  slower: ["◷", "changed"],
  incomplete: ["…", "skipped"],
  rule: ["§", "skipped"],
};
const SEVERITY_TONES = { critical: "fail", fatal: "fail", error: "fail", warning: "unknown" };
const MAX_OTHER_RUNS = 3;
const CATEGORIES = {
  raised: "Raised",
  accepted: "Accepted",
  resolved: "Resolved",
  ignored: "Ignored",
  chance: "Chance",
};
const EXPLANATIONS = {
  accepted: "Someone has accepted these. They come back if their rate jumps.",
  resolved: "These were raised before, and are gone now.",
  ignored: "Not raised: the setting findings.ignore_kinds has their kind.",
  chance: "Not raised: these are within what the reference does by chance, or too small to matter.",
};

const getTone = (finding) => KINDS[finding.kind]?.[1] ?? "plain";

export const KindMark = ({ finding }) => html`
  <span class="kind ${getTone(finding)}" aria-hidden="true">${KINDS[finding.kind]?.[0] ?? "•"}</span>`;

export const Labels = ({ finding }) => html`
  <span class="badge ${finding.status}">${finding.status}</span>
  <span class="badge plain">${finding.kind}</span>
  ${SEVERITY_TONES[finding.severity] && html`<span class="badge ${SEVERITY_TONES[finding.severity]}">${finding.severity}</span>`}
  ${finding.service && html`<span>service <b>${finding.service}</b></span>`}
  ${finding.new_events?.length > 0 && html`<span class="badge added">unseen event</span>`}
  ${finding.accepted_reason && html`<span>${finding.accepted_reason}</span>`}`;

/** A status filter applies to every category. */
const getCategory = (address) => address.standing ?? (address.status ? "all" : "raised");

export const selectFindings = (run, filter, category) =>
  filter.sortItems(
    run.findings.filter(
      (finding) => [finding.category, "all"].includes(category) && filter.matchesFinding(finding),
    ),
  );

export function Findings({ run, address, filter }) {
  const category = getCategory(address);
  const [visibleItems, moreButton] = usePaged(selectFindings(run, filter, category), 50);
  const countFindings = (name) =>
    filter.isActive ? selectFindings(run, filter, name).length : run.counts[name];
  const choices = Object.entries(CATEGORIES)
    .filter(([name]) => !["resolved", "ignored"].includes(name) || run.counts[name])
    .map(([name, text]) => [name, text, countFindings(name)]);
  return html`
    <${FilterBar} run=${run} address=${address} defaultOrder="Most important first">
      <${Choices} label="Standing" part="standing" selected=${category} choices=${choices} />
    <//>
    <div class="card">
      ${EXPLANATIONS[category] && visibleItems.length > 0 && html`<p class="aside">${EXPLANATIONS[category]}</p>`}
      ${
        visibleItems.length
          ? html`<${FindingList} filter=${filter} rows=${buildRows(run, visibleItems)} />`
          : html`<p class="empty">${describeEmptyList(run, filter, category)}</p>`
      }
      ${moreButton}
    </div>
    ${category === "raised" && !run.counts.raised && !filter.isActive && html`<${NovelEvents} run=${run} />`}
    ${
      run.findings.length < run.counts.findings &&
      html`
      <${TruncationNote} query=${sql.findings(run)}>
        This page holds ${formatNumber(run.findings.length)} of the run's ${formatCount(run.counts.findings, "finding")}.
      <//>`
    }`;
}

const buildRows = (run, findings) =>
  findings.map((finding) => ({
    run,
    finding,
    href: buildRelativeLink({ finding: finding.finding_id }),
  }));

// A single new error is not raised, but the reader of a pass should see it.
function NovelEvents({ run }) {
  const novel = run.findings.filter(
    (finding) => finding.category === "chance" && finding.new_events?.length,
  );
  return (
    novel.length > 0 &&
    html`
    <${Section} title="New events, too rare to tell from chance" flush>
      <${FindingList} rows=${buildRows(run, novel.slice(0, 3))} />
    <//>`
  );
}

function describeEmptyList(run, filter, category) {
  if (filter.isActive) return "No finding here matches these filters.";
  if (run.counts[category]) return "These are left out of this page.";
  if (category !== "raised") return "There are none in this run.";
  if (run.verdict === "unknown") return `Nothing is raised, but that is no pass: ${run.reason}.`;
  return run.counts.chance
    ? `Nothing is raised. ${formatCount(run.counts.chance, "difference")} stayed within chance.`
    : "Nothing is raised.";
}

export const FindingList = ({ rows, filter }) => html`
  <div class="finding columns" aria-hidden="true">
    <span class="what">Finding</span>
    <span class="trend">${report.batches.length > 1 && "Trend"}</span>
    <span class="rates">Rate against reference</span>
    <span class="traces">Traces</span>
  </div>
  <ol class="findings">
    ${rows.map((row) => html`<${Row} key=${row.href} filter=${filter} ...${row} />`)}
  </ol>`;

/** On an overview, `elsewhere` has the rows of the same finding in other runs. */
function Row({ run, finding, href, elsewhere, filter }) {
  const concentration = finding.concentration?.[0];
  const narrowed = filter?.byAttribute && run.detailed;
  return html`
    <li class="finding">
      <div class="what">
        <${KindMark} finding=${finding} />
        <div>
          <a class="sentence" href=${href}><${Sentence} text=${finding.summary} /></a>
          <p class="labels">
            ${elsewhere && html`<b>${run.name}</b>`}
            <${Labels} finding=${finding} />
            ${concentration && html`<span>${formatPercent(concentration.share)} with ${concentration.attribute} <b>${concentration.value}</b></span>`}
            ${elsewhere?.length > 0 && html`<${OtherRuns} rows=${elsewhere} />`}
          </p>
        </div>
      </div>
      <div class="trend"><${Sparkline} label="Rate by run" points=${getTrend(run, finding)} /></div>
      <${Rates} finding=${finding} />
      <div class="traces">
        <b>${formatNumber(filter?.countTraces(finding) ?? finding.traces)}</b>
        ${filter?.byAttribute && html`<small>of ${formatNumber(finding.traces)}</small>`}
        ${narrowed && html`<small>${formatPercent(computeRatio(filter.countTraces(finding), filter.countTraces(run)))} of selected</small>`}
      </div>
    </li>`;
}

const OtherRuns = ({ rows }) => html`
  <span class="elsewhere">
    also in ${rows.slice(0, MAX_OTHER_RUNS).map(({ run, href }, index) => [index > 0 && ", ", html`<a href=${href}>${run.name}</a>`])}
    ${rows.length > MAX_OTHER_RUNS && ` and ${formatNumber(rows.length - MAX_OTHER_RUNS)} more`}
  </span>`;

function Rates({ finding }) {
  const hasLatency = finding.observed_ms != null && finding.reference_ms != null;
  const [observed, reference] = hasLatency
    ? [finding.observed_ms, finding.reference_ms]
    : [finding.rate, finding.reference_rate];
  const format = hasLatency ? formatDuration : formatPercent;
  const scale = Math.max(observed ?? 0, reference ?? 0) || 1;
  return html`
    <div class="rates">
      <${Bar} rate=${observed / scale} /><b>${format(observed)}<span class="unseen"> now,</span></b>
      <${Bar} rate=${reference / scale} tone="before" /><span class="muted">ref. ${format(reference)}</span>
    </div>`;
}
