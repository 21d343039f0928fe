// Components for the automata of report/model_graph.py. `names` maps event codes to names.
import { formatCount, formatNumber } from "format";
import { drawGraph } from "graph";
import { html } from "html";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

const { d3 } = globalThis;
const MAX_INITIAL_TRANSITIONS = 70;
const MAX_LABEL_LINES = 4;

const toEdges = (transitions, names) =>
  transitions.map(([source, target, event, count, kind = "plain"]) => ({
    source,
    target,
    count,
    kind,
    events: [names[event]],
  }));

/** Merge parallel `edges`, and if `joinsChains` also the edges of a chain without branches. */
function mergeEdges(edges, { initial, final }, joinsChains) {
  const arrows = d3
    .groups(edges, ({ source, target, kind }) => `${source} ${target} ${kind}`)
    .map(([, parallel]) => ({
      ...parallel[0],
      count: d3.sum(parallel, (edge) => edge.count),
      events: parallel.map(
        ({ events }, index) => (index && parallel[0].kind !== "added" ? "or " : "") + events[0],
      ),
    }));
  const [incoming, outgoing] = ["target", "source"].map((end) =>
    d3.group(arrows, (arrow) => arrow[end]),
  );
  const isSinglePlainEdge = (list) =>
    list?.length === 1 && list[0].kind === "plain" && list[0].events.length === 1;
  const isChainState = (state) =>
    joinsChains &&
    state !== initial &&
    !final.includes(state) &&
    isSinglePlainEdge(incoming.get(state)) &&
    isSinglePlainEdge(outgoing.get(state));
  return arrows
    .filter((arrow) => !isChainState(arrow.source))
    .map((arrow) => {
      const chain = [arrow];
      while (isChainState(chain.at(-1).target)) chain.push(outgoing.get(chain.at(-1).target)[0]);
      return {
        ...arrow,
        target: chain.at(-1).target,
        events: chain.flatMap((part) => part.events),
      };
    });
}

function toGraph(edges, ends, joinsChains) {
  const arrows = mergeEdges(edges, ends, joinsChains).map(({ events, ...arrow }) => ({
    ...arrow,
    label:
      events.length > MAX_LABEL_LINES
        ? [...events.slice(0, 2), `⋯ ${events.length - 3} more`, events.at(-1)]
        : events,
    title: [
      ...events,
      ...(arrow.count ? [`Taken ${formatCount(arrow.count, "time")} in the reference`] : []),
    ].join("\n"),
  }));
  const states = new Set(
    arrows.length ? arrows.flatMap(({ source, target }) => [source, target]) : [ends.initial],
  );
  const nodes = [...states].map((id) => ({
    id,
    initial: id === ends.initial,
    final: ends.final.includes(id),
  }));
  return { nodes, edges: arrows };
}

function Drawing({ graph, label }) {
  const containerRef = useRef();
  useEffect(() => drawGraph(containerRef.current, { ...graph, label }), [graph]);
  return html`<div ref=${containerRef} />`;
}

export function ContextGraph({ around, names }) {
  const graph = useMemo(() => {
    const { nodes, edges } = toGraph(toEdges(around.transitions, names), around, false);
    const marked = edges.find(({ kind }) => kind !== "plain" && kind !== "match");
    return { edges, nodes: nodes.map((node) => ({ ...node, first: node.id === marked?.source })) };
  }, [around]);
  return html`<${Drawing} graph=${graph} label="The model around this finding" />`;
}

/** Return `transitions`, overridden by those of `marks` that connect their states. */
function overlayTransitions(transitions, marks) {
  const states = new Set(transitions.flatMap(([source, target]) => [source, target]));
  const connectedMarks = marks.filter(
    ([source, target]) => states.has(source) && states.has(target),
  );
  const getKey = (transition) => transition.slice(0, 3).join();
  return [
    ...new Map(
      [...transitions, ...connectedMarks].map((transition) => [getKey(transition), transition]),
    ).values(),
  ];
}

/** Count the `transitions` before the first whose count is under 1% of the maximum. */
function countFrequentTransitions(transitions) {
  const maxCount = d3.max(transitions, (transition) => transition[3]);
  const firstRareIndex = transitions.findIndex((transition) => transition[3] < maxCount / 100);
  return Math.min(firstRareIndex > 0 ? firstRareIndex : Infinity, MAX_INITIAL_TRANSITIONS);
}

/** The most frequent transitions of `model`, with a slider for their number. */
export function ModelGraph({ model, names, marks = [], initialCount, onSlide }) {
  const transitionCount = model.transitions.length;
  const [count, setCount] = useState(
    Math.min(
      initialCount > 0 ? initialCount : countFrequentTransitions(model.transitions),
      transitionCount,
    ),
  );
  // The layout is slow, so it is recomputed only when the slider is released.
  const [drawn, setDrawn] = useState(count);
  const graph = useMemo(
    () =>
      toGraph(
        toEdges(overlayTransitions(model.transitions.slice(0, drawn), marks), names),
        model,
        true,
      ),
    [model, drawn],
  );
  const minCount = d3.min(model.transitions.slice(0, count), (transition) => transition[3]);
  return html`
    <div class="card">
      <div class="slider">
        <label>
          Main paths
          <input type="range" aria-label="Transitions shown" min="1" max=${transitionCount} value=${count}
            onInput=${({ target }) => setCount(target.valueAsNumber)}
            onChange=${({ target }) => {
              setDrawn(target.valueAsNumber);
              onSlide?.(target.value);
            }} />
          Rare paths too
        </label>
        <output class="muted">
          ${formatNumber(count)} of ${formatCount(model.total, "transition")}${minCount > 1 && `, each taken at least ${formatCount(minCount, "time")}`}
        </output>
      </div>
      <${Drawing} graph=${graph} label="The model" />
    </div>`;
}
