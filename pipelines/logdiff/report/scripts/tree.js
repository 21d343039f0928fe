// The collapsible prefix tree of aligned traces.
import { sql } from "commands";
import { MoveChip } from "diff";
import { FilterBar } from "filter-bar";
import { formatCount, formatNumber, formatPercent } from "format";
import { RelatedFindings } from "groups";
import { html } from "html";
import { useMemo, useState } from "preact/hooks";
import { SIGNS, decodeMove, isDifference } from "report";
import { isTrunk, layOutTree, findNextDifference, buildPrefixTree } from "trie";
import { Choices, TruncationNote } from "widgets";

const { d3 } = globalThis;
const ROW_HEIGHT = 30;
const LANE_WIDTH = 26;
const MEANINGS = {
  start: "Start",
  end: "End of the trace",
  gap: "Left out of this page",
  match: "Matched",
  added: "Added: logged, but not expected",
  skipped: "Skipped: expected, but not logged",
};
const countTraces = (run, includes) => d3.sum(run.paths.filter(includes), (path) => path.traces);
const hasDifference = (path) => path.moves.some((code) => isDifference(decodeMove(code)));
const SCOPES = {
  raised: {
    name: "In raised findings",
    includes: (path) => path.findings.some((finding) => finding.category === "raised"),
    isComplete: (run) =>
      run.raised.every(
        (finding) => countTraces(run, (path) => path.findings.includes(finding)) >= finding.traces,
      ),
  },
  deviating: {
    name: "Deviating",
    includes: hasDifference,
    isComplete: (run) => countTraces(run, hasDifference) === run.deviating_traces,
  },
  all: {
    name: "All traces",
    includes: () => true,
    isComplete: (run) => countTraces(run, () => true) === run.observed_traces,
  },
};

export function Tree({ run, address, filter }) {
  const scopes = Object.keys(SCOPES).filter(
    (name) => name === "all" || run.paths.some(SCOPES[name].includes),
  );
  const scope = scopes.includes(address.show) ? address.show : scopes[0];
  const root = useMemo(
    () =>
      buildPrefixTree(
        run.paths.filter(
          (path) =>
            SCOPES[scope].includes(path) &&
            filter.countTraces(path) > 0 &&
            filter.matchesPath(path),
        ),
        (path) => filter.countTraces(path),
      ),
    [run, filter],
  );
  const partial = !SCOPES[scope].isComplete(run);
  return html`
    <${FilterBar} run=${run} address=${address}>
      <${Choices} label="Traces" part="show" selected=${scope} choices=${scopes.map((name) => [name, SCOPES[name].name])} />
    <//>
    ${
      root.value
        ? html`<${Branches} key=${root} root=${root} partial=${partial} />`
        : html`<p class="card empty">No trace on this page matches these filters.</p>`
    }
    ${
      partial &&
      html`
      <${TruncationNote} query=${sql.alignments(run)}>
        The tree draws on ${formatCount(run.paths.length, "path")}, taken by ${formatNumber(countTraces(run, () => true))} of ${formatCount(run.observed_traces, "trace")}.
      <//>`
    }`;
}

function Branches({ root, partial }) {
  const [toggled, setToggled] = useState(new Map());
  const [focused, setFocused] = useState(root);
  const [inspected, setInspected] = useState(root);
  const isOpen = (node) => Boolean(node.children) && (toggled.get(node) ?? isTrunk(node));
  const setOpen = (node, open) => setToggled(new Map(toggled).set(node, open));
  const rows = layOutTree(root, isOpen);

  function onKeyDown(event) {
    const index = rows.findIndex((row) => row.node === focused);
    const focus = (row) => event.currentTarget.querySelectorAll("[role=treeitem]")[row]?.focus();
    const toggle = () => setOpen(focused, !isOpen(focused));
    const action = {
      ArrowDown: () => focus(index + 1),
      ArrowUp: () => focus(index - 1),
      Home: () => focus(0),
      End: () => focus(rows.length - 1),
      ArrowRight: isOpen(focused) ? () => focus(index + 1) : toggle,
      ArrowLeft: isOpen(focused)
        ? toggle
        : () => focus(rows.findIndex((row) => row.node === focused.parent)),
      Enter: toggle,
      " ": toggle,
    }[event.key];
    if (!action || event.altKey) return;
    event.preventDefault();
    action();
  }

  return html`
    <div class="card tree">
      ${partial && html`<p class="aside">The most frequent paths only: the counts leave out rarer ones.</p>`}
      <div class="scroll">
        <div class="branches" role="tree" aria-label="Prefix tree" onKeyDown=${onKeyDown}
          style=${{ minWidth: `${x(d3.max(rows, (row) => row.lane)) + 280}px` }}>
          <${Links} rows=${rows} />
          ${rows.map(
            ({ node, lane }) => html`
            <div key=${node.data.id} class="node ${node.data.kind}" role="treeitem" aria-level=${node.depth + 1}
              aria-expanded=${node.children && isOpen(node)} tabindex=${node === focused ? 0 : -1}
              style=${{ height: `${ROW_HEIGHT}px`, paddingLeft: `${x(lane) - 9}px` }}
              onClick=${() => setOpen(node, !isOpen(node))} onMouseEnter=${() => setInspected(node)}
              onFocus=${() => {
                setFocused(node);
                setInspected(node);
              }}>
              <${Label} node=${node} closed=${Boolean(node.children) && !isOpen(node)} />
            </div>`,
          )}
        </div>
      </div>
      <${Inspector} node=${inspected} total=${root.value} />
    </div>`;
}

const x = (lane) => 26 + lane * LANE_WIDTH;
const y = (row) => (row + 0.5) * ROW_HEIGHT;

function Links({ rows }) {
  const width = d3.scaleSqrt([0, rows[0].node.value], [1, 13]);
  const curve = d3.linkVertical();
  return html`
    <svg aria-hidden="true" width=${x(d3.max(rows, (row) => row.lane) + 1)} height=${rows.length * ROW_HEIGHT}>
      ${rows.slice(1).map(({ node, lane, row, from, flow }) => {
        const stem = x(isTrunk(node) ? lane : lane - 1);
        return html`
          <path class="match" stroke-width=${width(flow)} d="M${stem},${y(from)}V${y(row - 1)}" />
          <path class=${isDifference(node.data) ? node.data.kind : "match"} stroke-width=${width(node.value)}
            d=${curve({ source: [stem, y(row - 1)], target: [x(lane), y(row)] })} />`;
      })}
    </svg>`;
}

function Label({ node, closed }) {
  const { kind, moves, path } = node.data;
  const hidden = closed && !isDifference(node.data) && findNextDifference(node);
  const text = path
    ? path.trace_ids.join(", ") + (path.traces > path.trace_ids.length ? ", …" : "")
    : (moves[0]?.event ?? MEANINGS[kind]);
  return html`
    <span class="dot" role="img" aria-label=${kind}>${SIGNS[kind] ?? (path ? "■" : "·")}</span>
    <code>${text}</code>
    ${moves.length > 1 && html`<span class="rest">and ${moves.length - 1} more</span>`}
    ${closed && html`<span class="rest" aria-hidden="true">▸</span>`}
    ${hidden && html`<${MoveChip} move=${hidden} />`}
    <span class="number">${formatNumber(node.value)}</span>`;
}

function Inspector({ node, total }) {
  const { kind, moves, path } = node.data;
  return html`
    <aside class="inspector" aria-label="Details">
      <h2 class="toned ${kind}">${MEANINGS[kind]}</h2>
      <p><b>${formatCount(node.value, "trace")}</b>, ${formatPercent(node.value / total)} of the tree</p>
      ${
        kind === "start" &&
        html`
        <p class="moves">
          ${["match", "added", "skipped"].map(
            (kind) => html`
            <${MoveChip} move=${{ kind, event: kind === "match" ? "matched" : kind }} />`,
          )}
        </p>
        <p class="muted small">
          Lines are wider where more traces go. Point at a step for its events; click it, or use the
          arrow keys, to open or close it.
        </p>`
      }
      <ol>${moves.map((move) => html`<li><code>${move.event ?? formatCount(move.count, "event")}</code></li>`)}</ol>
      ${path && html`<p><code>${path.trace_ids.join(", ")}</code></p><${RelatedFindings} findings=${path.findings} />`}
    </aside>`;
}
