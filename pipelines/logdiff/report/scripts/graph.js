// An automaton, laid out by dagre and drawn by d3, with zoom by mouse, touch and keyboard.
const { d3, dagre } = globalThis;

const KINDS = ["plain", "match", "added", "skipped", "changed"];
const SIGNS = { added: "+ ", skipped: "− ", changed: "~ " };
const CHARACTER_WIDTH = 7.3;
const LINE_HEIGHT = 15;
const LOOP_WIDTH = 34;
const LINE_CHARACTERS = 38;
const LINES_PER_NAME = 3;
const READABLE_SCALE = 0.8;
const PAN = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
let drawingCount = 0;

/**
 * Draw into `container`, replacing what it holds. All text stays text.
 *
 * nodes: {id, label?, kind?, initial?, final?, first?, title?}; a large drawing opens at `first`.
 * edges: {source, target, label, kind?, count?, title?}; a label is a string or a list of lines.
 * A kind is one of KINDS, and brings its colour and sign.
 */
export function drawGraph(container, { nodes, edges, label = "Automaton" }) {
  const layout = layOutGraph(nodes, edges);
  const frame = d3.select(container).classed("graph", true);
  frame.selectChildren().remove();
  const svg = frame
    .append("svg")
    .attr("tabindex", 0)
    .attr("role", "img")
    .attr("aria-label", `${label}. Arrow keys move it; plus and minus zoom.`)
    .attr(
      "height",
      Math.max(layout.graph().height * computeInitialScale(container, layout.graph()), 160),
    );
  const arrow = defineArrows(svg);
  const canvas = svg.append("g");
  drawTransitions(
    canvas,
    layout.edges().map((edge) => layout.edge(edge)),
    arrow,
  );
  const states = layout.nodes().map((id) => layout.node(id));
  drawStates(canvas, states);
  const first =
    states.find((state) => state.first) ?? states.find((state) => state.initial) ?? states[0];
  if (first) addZoom(frame, svg, canvas, layout.graph(), first);
}

/** Return the scale that fits the width of `container`, but at least READABLE_SCALE. */
const computeInitialScale = (container, { width }) =>
  Math.max(Math.min(1, container.clientWidth / width), READABLE_SCALE);

function layOutGraph(nodes, edges) {
  const layout = new dagre.graphlib.Graph({ multigraph: true });
  layout.setGraph({ nodesep: 24, edgesep: 14, ranksep: 42, marginx: 20, marginy: 20 });
  for (const node of nodes) {
    const [text = ""] = wrapText(node.label ?? (node.initial ? "start" : ""), 1);
    const height = text ? 24 : 16;
    const width = Math.max(height, text.length * CHARACTER_WIDTH + 12);
    layout.setNode(String(node.id), { ...node, text, width, height });
  }
  // Frequent transitions have more weight, which keeps the main path straight.
  const weight = d3.scaleLinear([0, d3.max(edges, (edge) => edge.count) || 1], [1, 8]);
  edges.forEach((edge, index) => {
    const lines = [edge.label]
      .flat()
      .flatMap((name) => wrapText((SIGNS[edge.kind] ?? "") + name, LINES_PER_NAME));
    const span = (d3.max(lines, (line) => line.length) ?? 0) * CHARACTER_WIDTH + 12;
    const width = span + (edge.source === edge.target ? LOOP_WIDTH : 0);
    const box = { lines, span, width, height: lines.length * LINE_HEIGHT + 4, labelpos: "c" };
    layout.setEdge(
      String(edge.source),
      String(edge.target),
      { ...edge, ...box, weight: Math.round(weight(edge.count ?? 0)) },
      `${index}`,
    );
  });
  dagre.layout(layout);
  for (const id of layout.nodes())
    routeLoops(
      layout.node(id),
      layout.outEdges(id, id).map((edge) => layout.edge(edge)),
    );
  return layout;
}

// dagre reserves space for loops to the right of their state, but does not route them there.
function routeLoops({ x, y, width }, loops) {
  let left = x + width / 2;
  for (const loop of loops) {
    const far = left + LOOP_WIDTH;
    const corners = [
      [x + width / 2, -4],
      [far - 8, -20],
      [far, 0],
      [far - 8, 20],
      [x + width / 2, 4],
    ];
    Object.assign(loop, {
      x: far + loop.span / 2,
      y,
      points: corners.map(([x, dy]) => ({ x, y: y + dy })),
    });
    left += loop.width;
  }
}

/** Wrap `text` at spaces into at most `maxLines` lines, indenting all but the first. */
function wrapText(text, maxLines) {
  const lines =
    text.match(new RegExp(`\\S.{0,${LINE_CHARACTERS}}(?= |$)|\\S.{0,${LINE_CHARACTERS}}`, "gsu")) ??
    [];
  if (lines.length > maxLines) lines[maxLines - 1] += "…";
  return lines.slice(0, maxLines).map((line, index) => (index ? `  ${line}` : line));
}

function defineArrows(svg) {
  const drawing = drawingCount++;
  const id = (kind) => `arrow-${drawing}-${kind}`;
  svg
    .append("defs")
    .selectAll()
    .data(KINDS)
    .join("marker")
    .attr("id", id)
    .attr("class", (kind) => kind)
    .attr("markerUnits", "userSpaceOnUse")
    .attr("markerWidth", 10)
    .attr("markerHeight", 10)
    .attr("refX", 8)
    .attr("refY", 5)
    .attr("orient", "auto")
    .append("path")
    .attr("d", "M0,0L10,5L0,10z");
  return (edge) => `url(#${id(edge.kind ?? "plain")})`;
}

function drawTransitions(canvas, edges, arrow) {
  const width = d3.scaleSqrt([0, d3.max(edges, (edge) => edge.count) || 1], [1.2, 4]);
  const curve = d3
    .line(
      (point) => point.x,
      (point) => point.y,
    )
    .curve(d3.curveBasis);
  canvas
    .selectAll()
    .data(edges)
    .join("path")
    .attr("class", (edge) => `arrow ${edge.kind ?? "plain"}`)
    .attr("d", (edge) => curve(edge.points))
    .attr("stroke-width", (edge) => (edge.count ? width(edge.count) : 1.6))
    .attr("marker-end", arrow);
  const labels = canvas
    .selectAll()
    .data(edges)
    .join("g")
    .attr("class", (edge) => `transition ${edge.kind ?? "plain"}`)
    .attr(
      "transform",
      (edge) => `translate(${edge.x - edge.span / 2},${edge.y - edge.height / 2})`,
    );
  labels.append("title").text((edge) => edge.title ?? [edge.label].flat().join("\n"));
  labels
    .append("rect")
    .attr("width", (edge) => edge.span)
    .attr("height", (edge) => edge.height)
    .attr("rx", 5);
  labels
    .append("text")
    .selectAll()
    .data((edge) => edge.lines)
    .join("tspan")
    .attr("x", 6)
    .attr("y", (_, row) => row * LINE_HEIGHT + 13.5)
    .text((line) => line);
}

function drawStates(canvas, states) {
  const groups = canvas
    .selectAll()
    .data(states)
    .join("g")
    .attr("class", (state) => `state ${state.kind ?? "plain"}`)
    .attr("transform", (state) => `translate(${state.x},${state.y})`);
  const drawOutline = (selection, margin) =>
    selection
      .append("rect")
      .attr("x", (state) => -state.width / 2 - margin)
      .attr("y", (state) => -state.height / 2 - margin)
      .attr("width", (state) => state.width + 2 * margin)
      .attr("height", (state) => state.height + 2 * margin)
      .attr("rx", (state) => state.height / 2 + margin);
  groups.append("title").text((state) => state.title ?? state.label ?? `state ${state.id}`);
  drawOutline(
    groups.filter((state) => state.final),
    3,
  );
  drawOutline(groups, 0);
  groups
    .append("text")
    .attr("dy", 4)
    .text((state) => state.text);
}

function addZoom(frame, svg, canvas, size, first) {
  // The wheel alone keeps scrolling the page.
  const zoom = d3
    .zoom()
    .scaleExtent([0.01, 4])
    .filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
    .on("zoom", (event) => canvas.attr("transform", event.transform));
  const computeFitScale = () =>
    Math.min(1, svg.node().clientWidth / size.width, svg.node().clientHeight / size.height);
  function applyScale(scale) {
    const { clientWidth: width, clientHeight: height } = svg.node();
    const computeOffset = (available, length, position) =>
      available >= length
        ? (available - length) / 2
        : Math.max(available - length, Math.min(0, available / 2 - position * scale));
    const [x, y] = [
      computeOffset(width, size.width * scale, first.x),
      computeOffset(height, size.height * scale, first.y),
    ];
    svg.call(zoom.transform, d3.zoomIdentity.translate(x, y).scale(scale));
  }
  const actions = [
    { text: "+", name: "Zoom in", keys: ["+", "="], act: () => svg.call(zoom.scaleBy, 1.4) },
    { text: "−", name: "Zoom out", keys: ["-"], act: () => svg.call(zoom.scaleBy, 1 / 1.4) },
    {
      text: "Fit",
      name: "Fit the whole drawing",
      keys: ["0"],
      act: () => applyScale(computeFitScale()),
    },
  ];
  frame
    .append("div")
    .attr("class", "zoom")
    .selectAll()
    .data(actions)
    .join("button")
    .attr("aria-label", (action) => action.name)
    .text((action) => action.text)
    .on("click", (_, action) => action.act());
  svg.call(zoom).on("keydown", (event) => {
    const action = actions.find(({ keys }) => keys.includes(event.key));
    if (event.ctrlKey || event.metaKey || event.altKey || !(action || PAN[event.key])) return;
    event.preventDefault();
    if (action) action.act();
    else svg.call(zoom.translateBy, ...PAN[event.key]);
  });
  applyScale(
    computeFitScale() >= READABLE_SCALE
      ? computeFitScale()
      : computeInitialScale(frame.node(), size),
  );
}
