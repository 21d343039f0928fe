// Live flows that are worth adding to the tests, each with the traffic that it would cover.
import { formatCount, formatPercent } from "format";
import { html } from "html";
import { decodeMove } from "report";
import { Section, Sentence, usePaged } from "widgets";

const { d3 } = globalThis;

export function Scenarios({ runs }) {
  // A gain assumes the scenarios before it, so each release keeps its own order.
  const rows = d3.sort(
    runs.flatMap((run) => run.scenarios.map((scenario, position) => ({ run, scenario, position }))),
    (row) => row.position,
    (row) => -row.scenario.gain_traces,
  );
  const [visibleItems, moreButton] = usePaged(rows, 6);
  return (
    rows.length > 0 &&
    html`
    <${Section} title="Tests to add next" note="Each gain assumes that the earlier ones of its release were added" flush>
      ${visibleItems.map(({ run, scenario }) => html`<${Scenario} key=${scenario} run=${run} scenario=${scenario} />`)}
      ${moreButton}
    <//>`
  );
}

function Scenario({ run, scenario }) {
  const { summary, gain_traces, coverage, moves, trace_id, file, line } = scenario;
  return html`
    <details class="group scenario">
      <summary>
        <span class="what"><b>${run.subject}</b> <${Sentence} text=${summary} /></span>
        <span class="number"><b>+${formatCount(gain_traces, "trace")}</b> <span class="muted">to ${formatPercent(coverage)}</span></span>
      </summary>
      <div class="example">
        <p class="muted small">
          The flow of trace <code>${trace_id}</code>${file && html`, at <code>${file}:${line}</code>`}.
          Its first step that no test takes is marked +.
        </p>
        <ol class="flow">
          ${moves.map(decodeMove).map(
            ({ kind, event, count }) => html`
            <li><code class=${kind === "added" ? "move added" : ""}>
              ${kind === "added" && "+ "}${event ?? `⋯ ${formatCount(count, "event")}`}
            </code></li>`,
          )}
        </ol>
      </div>
    </details>`;
}
