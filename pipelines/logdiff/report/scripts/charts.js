// Values over batches. A point is {batch, day, value}; d3 does the scales and the shapes.
import { formatPercent, formatDay } from "format";
import { html } from "html";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const { d3 } = globalThis;
const DASHES = ["", "7 3", "2 3", "9 3 2 3"];
const COLOUR_COUNT = 6;

export function Sparkline({ points, label, fromZero = true }) {
  if (points.length < 2) return null;
  const [minValue, maxValue] = d3.extent(points, (point) => point.value);
  const x = d3.scaleLinear([0, points.length - 1], [4, 76]);
  const y = d3.scaleLinear(
    [fromZero ? 0 : Math.min(minValue, maxValue - 0.05), maxValue || 1],
    [22, 4],
  );
  const text = `${label}: ${points.map((point) => formatPercent(point.value)).join(", ")}`;
  return html`
    <svg class="sparkline" width="80" height="26" role="img" aria-label=${text}>
      <title>${text}</title>
      <path class="area" d=${d3.area(
        (_, index) => x(index),
        22,
        (point) => y(point.value),
      )(points)} />
      <path d=${d3.line(
        (_, index) => x(index),
        (point) => y(point.value),
      )(points)} />
      <circle cx="76" cy=${y(points.at(-1).value)} r="2.5" />
    </svg>`;
}

function useWidth() {
  const [width, setWidth] = useState(0);
  const containerRef = useRef();
  useLayoutEffect(() => {
    const updateWidth = () => setWidth(containerRef.current.clientWidth);
    updateWidth();
    addEventListener("resize", updateWidth);
    return () => removeEventListener("resize", updateWidth);
  }, []);
  return [containerRef, width];
}

/** Series are {name, points}; each has its own dash as well as its own colour. */
export function LineChart({ series, label, height = 190 }) {
  const [containerRef, width] = useWidth();
  const points = series.flatMap((line) => line.points);
  const days = new Map(
    d3.sort(points, (point) => point.batch).map((point) => [point.batch, point.day]),
  );
  const x = d3.scalePoint([...days.keys()], [62, Math.max(width - 24, 62)]);
  const y = d3
    .scaleLinear([0, d3.max(points, (point) => point.value) || 0.01], [height - 24, 8])
    .nice(4);
  const labelInterval = Math.ceil(days.size / Math.max(width / 90, 1));
  const getSeriesStyle = (index) => ({
    color: `var(--series-${index % COLOUR_COUNT})`,
    strokeDasharray: DASHES[index % DASHES.length],
  });
  return html`
    <div class="chart" ref=${containerRef}>
      <svg width=${width} height=${height} role="img" aria-label=${label}>
        ${y.ticks(4).map(
          (tick) => html`
          <line x1="48" x2=${width} y1=${y(tick)} y2=${y(tick)} />
          <text x="42" y=${y(tick) + 4} text-anchor="end">${formatPercent(tick)}</text>`,
        )}
        ${[...days]
          .filter((_, index) => (days.size - 1 - index) % labelInterval === 0)
          .map(
            ([batch, day]) => html`
          <text x=${x(batch)} y=${height - 5} text-anchor="middle">${day && formatDay(day)}</text>`,
          )}
        ${series.map(
          (line, index) => html`
          <g style=${getSeriesStyle(index)}>
            <path d=${d3.line(
              (point) => x(point.batch),
              (point) => y(point.value),
            )(line.points)} />
            ${line.points.map(
              (point) => html`
              <circle cx=${x(point.batch)} cy=${y(point.value)} r="3.5">
                <title>${line.name}, ${point.day}: ${formatPercent(point.value)}</title>
              </circle>`,
            )}
          </g>`,
        )}
      </svg>
      ${
        series.length > 1 &&
        html`
        <p class="legend">
          ${series.map(
            (line, index) => html`
            <span><svg width="26" height="8" style=${getSeriesStyle(index)}><path d="M0,4H26" /></svg> ${line.name}</span>`,
          )}
        </p>`
      }
    </div>`;
}
