// Number formats. Rates and durations are formatted as in the findings' summaries.
const integerFormat = new Intl.NumberFormat("en");
const formatSignificant = (value, significant) => `${Number(value.toPrecision(significant))}`;
const UNITS = [
  ["h", 7_200_000, 3_600_000],
  ["min", 120_000, 60_000],
  ["s", 1000, 1000],
];

export const formatNumber = (value) => (value == null ? "–" : integerFormat.format(value));

export const formatCount = (count, noun) =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export const computeRatio = (part, total) => (total && part != null ? part / total : null);

/** Format `rate`, never rounding a small one to 0% or a large one to 100%. */
export function formatPercent(rate) {
  if (rate == null) return "–";
  if (rate > 0.99 && rate < 1) return `${(100 * Math.min(rate, 0.999)).toFixed(1)}%`;
  if (rate > 0 && rate < 0.0001) return "<0.01%";
  return `${rate < 0.0995 ? formatSignificant(100 * rate, 2) : Math.round(100 * rate)}%`;
}

export function formatSigned(rate, unit) {
  const size = Math.abs(100 * rate).toFixed(1);
  return `${size === "0.0" ? "" : rate > 0 ? "+" : "−"}${size}${unit}`;
}

export function formatDuration(ms) {
  const [unit, , size] = UNITS.find(([, minMs]) => ms >= minMs) ?? ["ms", 0, 1];
  return `${formatSignificant(ms / size, 3)} ${unit}`;
}

export const formatDay = (day) =>
  new Date(day).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

export const formatTime = (time) =>
  `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export const capitalise = (text) => text.charAt(0).toUpperCase() + text.slice(1);
