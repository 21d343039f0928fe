// Groups of identical differences, each with its example trace as a diff.
import { buildRelativeLink } from "address";
import { sql } from "commands";
import { Diff, MoveChip } from "diff";
import { FilterBar } from "filter-bar";
import { formatCount, formatNumber } from "format";
import { html } from "html";
import { useState } from "preact/hooks";
import { decodeMove, isDifference } from "report";
import { TruncationNote, Sentence, usePaged } from "widgets";

const { d3 } = globalThis;
const MAX_CHIPS = 6;

export function Groups({ run, address, filter }) {
  const matchingGroups = run.groups.filter(
    (group) => filter.countTraces(group) > 0 && filter.matchesPath(group.path),
  );
  const [visibleItems, moreButton] = usePaged(
    filter.sortItems(d3.sort(matchingGroups, (group) => -filter.countTraces(group))),
    40,
  );
  return html`
    <${FilterBar} run=${run} address=${address} defaultOrder="Most frequent first" />
    <div class="card">
      <p class="aside">Traces with exactly the same differences, whether by chance or not.</p>
      ${visibleItems.map((group, index) => html`<${Group} key=${group} group=${group} traces=${filter.countTraces(group)} first=${!index} />`)}
      ${
        !visibleItems.length &&
        html`
        <p class="empty">${run.groups.length ? "No group matches these filters." : "No trace deviates."}</p>`
      }
      ${moreButton}
    </div>
    ${
      run.groups.length < run.total_groups &&
      html`
      <${TruncationNote} query=${sql.groups(run)}>
        This page holds the ${formatNumber(run.groups.length)} largest and smallest of ${formatCount(run.total_groups, "group")}.
      <//>`
    }`;
}

function Group({ group: { path, badges }, traces, first }) {
  const [open, setOpen] = useState(first);
  const isTruncated = path.moves.some((code) => decodeMove(code).kind === "gap");
  const differences = d3.rollups(
    path.moves.filter((code) => isDifference(decodeMove(code))),
    (all) => all.length,
    (code) => code,
  );
  return html`
    <details class="group" open=${open} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>
        <span class="moves">
          ${differences.slice(0, MAX_CHIPS).map(([code, times]) => html`<${MoveChip} move=${decodeMove(code)} times=${times} atLeast=${isTruncated} />`)}
          ${differences.length > MAX_CHIPS && html`<span class="muted small">and ${differences.length - MAX_CHIPS} more</span>`}
          ${badges.map((badge) => html`<span class="badge">${badge}</span>`)}
        </span>
        <span class="number">${formatCount(traces, "trace")}</span>
      </summary>
      ${
        open &&
        html`
        <div class="example">
          <p class="muted small">Trace <code>${path.trace_ids[0]}</code></p>
          <${Diff} codes=${path.moves} />
          <${RelatedFindings} findings=${path.findings} />
        </div>`
      }
    </details>`;
}

export const RelatedFindings = ({ findings }) =>
  findings.slice(0, 4).map(
    (finding) => html`
  <p class="small">
    <span class="badge ${finding.status}">${finding.status}</span>${" "}
    <${Sentence} text=${finding.summary} />${" "}
    <a href=${buildRelativeLink({ finding: finding.finding_id })}>Open the finding</a>
  </p>`,
  );
