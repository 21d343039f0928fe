// The prefix tree of aligned traces, and its layout.
import { decodeMove, isDifference } from "report";

const { d3 } = globalThis;

/**
 * A d3 hierarchy over {kind, moves, id}, its most frequent child last. Moves of one kind that never
 * branch share a node, and each path ends in a leaf {kind: "end", path}.
 */
export function buildPrefixTree(paths, traces) {
  let nextId = 0;
  const buildChildren = (members, depth) =>
    d3
      .groups(members, (path) => path.moves[depth] ?? path)
      .map(([, group]) => buildNode(group, depth));
  function buildNode(members, depth) {
    const [path] = members;
    if (depth >= path.moves.length) return { id: nextId++, kind: "end", moves: [], path };
    const { kind } = decodeMove(path.moves[depth]);
    const isShared = (index) =>
      index < path.moves.length &&
      decodeMove(path.moves[index]).kind === kind &&
      members.every((other) => other.moves[index] === path.moves[index]);
    let end = depth + 1;
    while (isShared(end)) end++;
    return {
      id: nextId++,
      kind,
      moves: path.moves.slice(depth, end).map(decodeMove),
      children: buildChildren(members, end),
    };
  }
  return d3
    .hierarchy({ id: nextId++, kind: "start", moves: [], children: buildChildren(paths, 0) })
    .sum((node) => (node.path ? traces(node.path) : 0))
    .sort((a, b) => b.value - a.value)
    .each((node) => node.children?.push(node.children.shift()));
}

export const isTrunk = (node) => !node.parent || node.parent.children.at(-1) === node;

/**
 * The visible nodes as {node, lane, row, from, flow}. The largest child stays in its parent's lane
 * and the others branch off, so that long traces need little width. The stem that feeds a node
 * starts at row `from`, and carries `flow` traces.
 */
export function layOutTree(root, isOpen) {
  const rows = [];
  function addRow(node, lane, from, flow) {
    const row = rows.push({ node, lane, row: rows.length, from, flow }) - 1;
    let [stem, remaining] = [row, node.value];
    for (const child of isOpen(node) ? node.children : []) {
      const fork = rows.length - 1;
      addRow(child, isTrunk(child) ? lane : lane + 1, stem, remaining);
      [stem, remaining] = [fork, remaining - child.value];
    }
  }
  addRow(root, 0, 0, root.value);
  return rows;
}

/** Return the difference below `node` that has the most traces. */
export function findNextDifference(node) {
  const differences = node.descendants().filter((below) => isDifference(below.data));
  return d3.greatest(differences, (below) => below.value)?.data.moves[0];
}
