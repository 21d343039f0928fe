// The expected and the observed path, side by side.
import { countRows, toRows } from "folding";
import { formatCount, formatNumber } from "format";
import { html } from "html";
import { useState } from "preact/hooks";
import { SIGNS, decodeMove, isDifference, report } from "report";

/** With a `focus`, other differences fold away; where the focus conforms, it is marked "~". */
export function Diff({
  codes,
  focus = [],
  headings = ["Expected", "Observed"],
  conformingAs = "changed",
}) {
  let moves = codes.map(decodeMove);
  const isInFocus = (move) => focus.some((event) => report.names[event] === move.event);
  if (!moves.some((move) => isDifference(move) && isInFocus(move))) {
    moves = moves.map((move) => (isInFocus(move) ? { ...move, kind: conformingAs } : move));
  }
  const hasConformingFocus = moves.some((move) => move.kind === "changed");
  const isMarked = (move) => move.kind !== "match" && isInFocus(move);
  const rows = toRows(moves, moves.some(isMarked) ? isMarked : isDifference);
  return html`
    <table class="diff">
      ${hasConformingFocus && html`<caption>The finding is about the steps marked ~, which the model itself allows.</caption>`}
      <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody><${Rows} rows=${rows} /></tbody>
    </table>`;
}

const Rows = ({ rows, looped }) =>
  rows.map((row) => {
    if (row.fold) return html`<${Fold} rows=${row.fold} />`;
    if (row.gap)
      return html`<${SpanningRow}>${formatCount(row.gap, "event")} left out of this page<//>`;
    if (row.loop) {
      return html`
      <${SpanningRow} look="looped">↻ these ${row.loop.length} events, ${formatNumber(row.times)} times over<//>
      <${Rows} rows=${row.loop} looped />`;
    }
    return html`
    <tr class="${looped ? "looped" : ""} ${row.expected === row.observed ? "same" : ""}">
      <${Cell} move=${row.expected} times=${row.times} /><${Cell} move=${row.observed} times=${row.times} />
    </tr>`;
  });

const SpanningRow = ({ look = "", children }) =>
  html`<tr class="across ${look}"><td colspan="2">${children}</td></tr>`;

function Fold({ rows }) {
  const [open, setOpen] = useState(false);
  const unchangedCount = countRows(rows, (row) => row.expected === row.observed);
  const otherCount = countRows(rows, (row) => row.expected !== row.observed);
  return html`
    <${SpanningRow}>
      <button aria-expanded=${open} onClick=${() => setOpen(!open)}>
        ${open ? "▾" : "▸"} ${formatCount(unchangedCount, "unchanged event")}
        ${otherCount > 0 && `, and ${formatCount(otherCount, "other difference")}`}
      </button>
    <//>
    ${open && html`<${Rows} rows=${rows} />`}`;
}

function Cell({ move, times }) {
  if (!move) return html`<td class="absent" />`;
  const differs = move.kind !== "match";
  return html`
    <td class=${differs ? `differs ${move.kind}` : ""}>
      <span class="sign" role="img" aria-label=${move.kind}>${differs ? SIGNS[move.kind] : ""}</span>
      ${move.event}${times > 1 && html` <span class="times">×${formatNumber(times)}</span>`}
    </td>`;
}

export const MoveChip = ({ move, times = 1, atLeast }) => html`
  <code class="move ${move.kind}">${SIGNS[move.kind]} ${move.event}${times > 1 && ` ×${formatNumber(times)}${atLeast ? " or more" : ""}`}</code>`;
