// One run: its verdict, what it compared, and its views.
import { buildRelativeLink } from "address";
import { shell } from "commands";
import { FilterLimits } from "filter-bar";
import { Filter } from "filters";
import { Finding } from "finding";
import { Findings } from "findings";
import { capitalise, formatCount, formatNumber, formatPercent, computeRatio } from "format";
import { Groups } from "groups";
import { html } from "html";
import { Model } from "model";
import { useMemo } from "preact/hooks";
import { Quality, summariseQuality } from "quality";
import { report } from "report";
import { Scenarios } from "scenarios";
import { Tree } from "tree";
import { Choices, Copyable, Figure, Headline, Section, Sentence } from "widgets";

const VIEWS = {
  findings: { name: "Findings", View: Findings, count: (run) => run.counts.raised, filtered: true },
  scenarios: {
    name: "Tests to add",
    View: ({ run }) => html`<${Scenarios} runs=${[run]} />`,
    count: (run) => run.scenarios.length,
    exists: (run) => run.scenarios.length,
  },
  groups: {
    name: "Groups",
    View: Groups,
    count: (run) => run.total_groups,
    exists: (run) => run.detailed,
    filtered: true,
  },
  tree: { name: "Prefix tree", View: Tree, exists: (run) => run.detailed, filtered: true },
  model: { name: "Model", View: Model, exists: (run) => run.model },
  quality: { name: "Data quality", View: Quality },
};

export function Run({ run, address }) {
  const filter = useMemo(() => new Filter(address), [JSON.stringify(address)]);
  const finding = run.findings.find(({ finding_id }) => finding_id === address.finding);
  if (finding)
    return html`<${Finding} key=${finding} run=${run} finding=${finding} address=${address} filter=${filter} />`;

  const views = Object.keys(VIEWS).filter((key) => !VIEWS[key].exists || VIEWS[key].exists(run));
  const view = views.includes(address.view) ? address.view : "findings";
  return html`
    ${report.overview && html`<nav class="steps"><a href="#">← ${report.title}</a></nav>`}
    ${address.finding && html`<p class="card padded" role="alert">This page has no finding ${address.finding}.</p>`}
    <${RunHeader} run=${run} />
    <${Choices} look="tabs" label="Views" part="view" selected=${view}
      choices=${views.map((key) => [key, VIEWS[key].name, VIEWS[key].count?.(run)])} />
    <${VIEWS[view].View} run=${run} address=${address} filter=${filter} />
    ${VIEWS[view].filtered && html`<${FilterLimits} run=${run} attributes=${report.facets.attributes} />`}
    ${
      !run.detailed &&
      html`
      <${Section} title="This run in full">
        <p class="muted lead">To stay small, this page leaves out its chance differences, groups, tree and model.</p>
        <${Copyable} label="the command" text=${shell.report(run)} />
      <//>`
    }`;
}

function formatHeadline({ verdict, counts, subject }) {
  const [change, none] =
    report.workflow === "coverage"
      ? [`${formatCount(counts.raised, "gap")} in the tests`, "no gap found"]
      : [
          `${formatCount(counts.raised, "change")} in behaviour`,
          `no ${counts.accepted ? "unaccepted " : ""}change found`,
        ];
  const text = { fail: change, pass: none, unknown: "could not be judged" }[verdict];
  return subject ? `${subject}: ${text}` : capitalise(text);
}

function RunHeader({ run }) {
  const [quality, tone] = summariseQuality(run);
  return html`
    <header class="card">
      <${Headline} verdict=${run.verdict} title=${formatHeadline(run)}>
        ${run.verdict === "unknown" && html`<p><b>${capitalise(run.reason)}.</b></p>`}
        <p><b>${run.observed}</b>${run.reference && html` against <b>${run.reference}</b>`}</p>
        ${
          run.verdict === "pass" &&
          run.min_detectable_rate != null &&
          html`<p>A new step would have been raised from ${formatPercent(run.min_detectable_rate)} of the traces.</p>`
        }
        ${run.notes.slice(0, 2).map((note) => html`<p class="small note"><${Sentence} text=${note} /></p>`)}
      <//>
      <dl class="figures">
        <${Figure} name="Observed traces" note=${run.day}>${formatNumber(run.observed_traces)}<//>
        <${Figure} name="Reference traces" note=${run.model_states && `model of ${formatCount(run.model_states, "state")}`}>
          ${formatNumber(run.reference_traces)}
        <//>
        <${Figure} name="Deviating" note=${run.deviating_traces != null && formatCount(run.deviating_traces, "trace")}>
          ${formatPercent(computeRatio(run.deviating_traces, run.observed_traces))}
        <//>
        <${Figure} name="False-alarm rate" note=${run.false_alarm_rate == null ? "not measured" : "on held-out traces"}>
          ${formatPercent(run.false_alarm_rate)}
        <//>
        ${
          run.similarity &&
          html`
          <${Figure} name="Models alike" note="by traffic; language ${formatPercent(run.similarity.language)}, structure ${formatPercent(run.similarity.structure)}">
            ${formatPercent(run.similarity.traffic)}
          <//>`
        }
        <${Figure} name="Data quality" note=${report.checks.length > 0 && formatCount(report.checks.length, "check")}>
          <a class="toned ${tone}" href=${buildRelativeLink({ view: "quality" })}>${quality}</a>
        <//>
      </dl>
    </header>`;
}
