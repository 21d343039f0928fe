// Turns an alignment into the rows of a side-by-side diff.
import { isDifference } from "report";

const CONTEXT_ROWS = 2;
const MAX_LOOP_LENGTH = 8;
const MIN_FOLDED_ROWS = 2;

/**
 * Rows are {expected?, observed?, times?}, {loop: rows, times}, {gap: count} or {fold: rows}.
 * `isNotable(move)` picks the moves that stay in view, with a little context.
 */
export const toRows = (moves, isNotable) => foldRows(findRepeats(pairMoves(moves, isNotable)));

/** Build a row for each of `moves`; consecutive skipped and added events share rows. */
function pairMoves(moves, isNotable) {
  const rows = [];
  const row = (expected, observed) => ({
    expected,
    observed,
    key: JSON.stringify([expected, observed]),
    notable: [expected, observed].some((move) => move && isNotable(move)),
  });
  for (let index = 0; index < moves.length;) {
    const sides = { skipped: [], added: [] };
    while (index < moves.length && isDifference(moves[index]))
      sides[moves[index].kind].push(moves[index++]);
    const length = Math.max(sides.skipped.length, sides.added.length);
    for (let i = 0; i < length; i++) rows.push(row(sides.skipped[i], sides.added[i]));
    const move = moves[index++];
    if (move)
      rows.push(move.kind === "gap" ? { gap: move.count, key: `${index}` } : row(move, move));
  }
  return rows;
}

function findRepeats(rows) {
  const result = [];
  for (let index = 0; index < rows.length;) {
    let best = { period: 1, times: 1 };
    for (let period = 1; period <= MAX_LOOP_LENGTH; period++) {
      let end = index + period;
      while (end < rows.length && rows[end].key === rows[end - period].key) end++;
      const times = Math.floor((end - index) / period);
      if (times > 1 && times * period > best.times * best.period) best = { period, times };
    }
    const body = rows.slice(index, index + best.period);
    const notable = body.some((row) => row.notable);
    result.push(
      best.period > 1
        ? { loop: body, times: best.times, notable }
        : { ...body[0], times: best.times },
    );
    index += best.period * best.times;
  }
  return result;
}

function foldRows(rows) {
  const anyNotable = rows.some((row) => row.notable);
  const isVisible = (index) =>
    anyNotable
      ? rows
          .slice(Math.max(index - CONTEXT_ROWS, 0), index + CONTEXT_ROWS + 1)
          .some((row) => row.notable)
      : index <= CONTEXT_ROWS || index >= rows.length - 1 - CONTEXT_ROWS;
  const result = [];
  for (let index = 0; index < rows.length; index++) {
    const hidden = [];
    while (index < rows.length && !isVisible(index)) hidden.push(rows[index++]);
    result.push(
      ...(hidden.length < MIN_FOLDED_ROWS ? hidden : [{ fold: hidden }]),
      ...rows.slice(index, index + 1),
    );
  }
  return result;
}

/** Count the `rows` that satisfy `predicate`, including their repeats. */
export const countRows = (rows, predicate) =>
  rows.reduce((sum, row) => {
    const count = row.loop ? countRows(row.loop, predicate) : predicate(row) ? (row.gap ?? 1) : 0;
    return sum + count * (row.times ?? 1);
  }, 0);
