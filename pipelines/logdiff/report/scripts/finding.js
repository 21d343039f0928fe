// One finding in detail.
import { buildLink, buildRelativeLink } from "address";
import { ContextGraph } from "automaton";
import { LineChart } from "charts";
import { shell, sql } from "commands";
import { Diff } from "diff";
import { getFilterParameter } from "filters";
import { KindMark, Labels, selectFindings } from "findings";
import { formatCount, formatDuration, formatNumber, formatPercent, formatTime } from "format";
import { html } from "html";
import { report, getTrend } from "report";
import { Copyable, Figure, PairedBars, Query, Section, Sentence } from "widgets";

export function Finding({ run, finding, address, filter }) {
  const props = { run, finding, address };
  return html`
    <${FindingNavigation} run=${run} finding=${finding} filter=${filter} />
    <${FindingHeader} ...${props} />
    <div class="detail">
      <div class="stack">
        <${Path} ...${props} />
        ${
          finding.around &&
          html`
          <${Section} title="The model around it" note="Thicker where more reference traces go">
            <${ContextGraph} around=${finding.around} names=${report.names} />
          <//>`
        }
        <${Examples} ...${props} />
      </div>
      <div class="stack"><${Context} ...${props} /><${Actions} ...${props} /></div>
    </div>`;
}

function FindingNavigation({ run, finding, filter }) {
  const siblings = selectFindings(run, filter, finding.category);
  const index = siblings.indexOf(finding);
  const renderLink = (other, text) =>
    index >= 0 &&
    other &&
    html`<a href=${buildRelativeLink({ finding: other.finding_id })}>${text}</a>`;
  return html`
    <nav class="steps" aria-label="Findings">
      <a href=${buildRelativeLink({ finding: "" })}>← All findings${run.subject && ` of ${run.subject}`}</a>
      ${renderLink(siblings[index - 1], "‹ Previous")}
      ${index >= 0 && html`<span class="muted">${index + 1} of ${siblings.length}</span>`}
      ${renderLink(siblings[index + 1], "Next ›")}
    </nav>`;
}

const formatInterval = (low, high) =>
  low != null && `95% interval ${formatPercent(low)} to ${formatPercent(high)}`;

function FindingHeader({ run, finding, address }) {
  const { p_value: p, evidence = [] } = finding;
  return html`
    <header class="card">
      <div class="verdict">
        <${KindMark} finding=${finding} />
        <div>
          <h1 class="sentence" tabindex="-1"><${Sentence} text=${finding.summary} /></h1>
          <p class="labels">
            <${Labels} finding=${finding} />
            ${finding.entry_point && html`<span>entry point <b>${finding.entry_point}</b></span>`}
            ${finding.first_seen_at && html`<span>first seen ${formatTime(finding.first_seen_at)}</span>`}
            <a href=${buildLink({ run: address.run, finding: finding.finding_id })} title="This finding's own link">
              <code>#${finding.finding_id}</code>
            </a>
          </p>
          ${
            evidence.length > 0 &&
            html`
            <ul class="evidence" aria-label="Other signs of the same cause">
              ${evidence.map((text) => html`<li><${Sentence} text=${text} /></li>`)}
            </ul>`
          }
        </div>
      </div>
      <dl class="figures">
        <${Figure} name="Traces" note="of ${formatNumber(run.observed_traces)} observed">${formatNumber(finding.traces)}<//>
        <${Figure} name="Rate" note=${formatInterval(finding.rate_low, finding.rate_high)}>${formatPercent(finding.rate)}<//>
        <${Figure} name="In the reference" note=${formatInterval(finding.reference_rate_low, finding.reference_rate_high)}>
          ${formatPercent(finding.reference_rate)}
        <//>
        ${
          p != null &&
          html`
          <${Figure} name="Could it be chance?" note="corrected p ${p < 0.001 ? "< 0.001" : `= ${p.toPrecision(2)}`}">
            ${p < 0.001 ? "Hardly" : p < 0.05 ? "Unlikely" : "Yes"}
          <//>`
        }
      </dl>
    </header>`;
}

function Path({ finding }) {
  if (!finding.moves) return null;
  const example = finding.observed
    ? `Trace ${finding.examples[0].trace_id}`
    : "A trace of the reference";
  return html`
    <${Section} title="Expected and observed" note=${example} flush>
      <${Diff} codes=${finding.moves} focus=${finding.focus} conformingAs=${finding.observed ? "changed" : "skipped"}
        headings=${finding.observed ? undefined : ["In the reference", "What is left of it"]} />
    <//>`;
}

function Examples({ run, finding, address }) {
  const { examples = [] } = finding;
  const inTree = run.paths.some((path) => path.findings.includes(finding));
  const tree = buildLink({ run: address.run, view: "tree", show: "all", in: finding.finding_id });
  return (
    examples.length > 0 &&
    html`
    <${Section} title="Example traces" note=${inTree && html`<a href=${tree}>Show in the prefix tree</a>`} flush>
      <ul class="examples">
        ${examples.map(
          ({ trace_id, file, line, text }) => html`
          <li>
            <code><b>${trace_id}</b></code>
            <code class="muted">${[file, line].filter((part) => part != null).join(":")}</code>
            ${text && html`<pre class="masked" title=${text}>${text}</pre>`}
          </li>`,
        )}
        ${
          finding.message &&
          html`
          <li><span class="muted small">One such message, as it was logged</span><pre>${finding.message}</pre></li>`
        }
      </ul>
    <//>`
  );
}

function Context({ run, finding, address }) {
  const {
    concentration = [],
    outcomes = [],
    expected = [],
    observed_ms: observed,
    reference_ms: reference,
  } = finding;
  const trend = getTrend(run, finding);
  const buildFilterLink = (name, value) =>
    report.facets.attributes.some(
      (attribute) => attribute.name === name && attribute.values.includes(value),
    ) && buildLink({ run: address.run, [getFilterParameter(name)]: value });
  return html`
    ${
      observed != null &&
      html`
      <${Section} title="Timing">
        <${PairedBars} legend=${["now", "reference"]} format=${formatDuration} scale=${Math.max(observed, reference)}
          rows=${[{ name: "Mean time of the step", observed, reference }]} />
      <//>`
    }
    ${
      finding.traces > 0 &&
      html`
      <${Section} title="Where it concentrates">
        ${
          concentration.length
            ? html`
          <${PairedBars} legend=${["of its traces", "of all traces"]}
            rows=${concentration.map(({ attribute, value, share, overall_share }) => ({
              name: `${attribute}: ${value}`,
              observed: share,
              reference: overall_share,
              href: buildFilterLink(attribute, value),
            }))} />`
            : html`<p class="muted">No merchant, release or other attribute stands out.</p>`
        }
      <//>`
    }
    ${
      outcomes.length > 0 &&
      html`
      <${Section} title="How its traces end">
        <${PairedBars} legend=${["its traces", "reference, from the same point"]}
          rows=${outcomes.map((row) => ({ name: row.outcome, observed: row.share, reference: row.reference_share }))} />
      <//>`
    }
    ${
      expected.length > 0 &&
      html`
      <${Section} title="What normally comes next">
        <p class="muted small lead"><${Sentence} text=${finding.after_event ? `After “${finding.after_event}”` : "At the start"} /></p>
        <${PairedBars} rows=${expected.map((row) => ({ name: row.event ?? "the end of the trace", observed: row.share }))} />
      <//>`
    }
    ${
      trend.length > 1 &&
      html`
      <${Section} title="Trend">
        <${LineChart} label="The rate in each run" height=${140} series=${[{ name: "Rate", points: trend }]} />
      <//>`
    }`;
}

const Actions = ({ run, finding }) => html`
  ${
    finding.traces > 0 &&
    html`
    <${Section} title="List ${finding.traces > 1 ? "all" : "its"} ${formatCount(finding.traces, "trace")}">
      <${Query} label="the SQL" text=${sql.traces(run, finding)} />
    <//>`
  }
  ${
    finding.category === "raised" &&
    html`
    <${Section} title="Intended? Accept it"><${Copyable} label="the command" text=${shell.accept(run, finding)} /><//>`
  }
  ${
    finding.category === "accepted" &&
    html`
    <${Section} title="Not intended after all?"><${Copyable} label="the command" text=${shell.reopen(finding)} /><//>`
  }`;
