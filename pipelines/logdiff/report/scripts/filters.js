// Which findings, groups and paths the address selects, and how many of their traces.
import { decodeMove, report } from "report";

const { attributes, segments } = report.facets;

/** Return the address parameter that filters by the attribute `name`. */
export const getFilterParameter = (name) => `where.${name}`;

export const isFilter = (part) =>
  ["q", "kind", "status", "in"].includes(part) || part.startsWith("where.");

/** Return the attributes that vary among the traces of `run`, with their values. */
export function getRunAttributes(run) {
  const cells = [run, ...run.findings].flatMap((item) => item.cells ?? []);
  const runSegments = [...new Set(cells.filter((_, index) => index % 2 === 0))].map(
    (index) => segments[index],
  );
  return attributes.flatMap((attribute, column) => {
    const indices = new Set(runSegments.map((segment) => segment[column]));
    const values = [...indices].flatMap((index) => attribute.values[index] ?? []);
    values.sort(new Intl.Collator("en", { numeric: true }).compare);
    return indices.size > 1 ? [{ ...attribute, values }] : [];
  });
}

export class Filter {
  constructor(address) {
    this.address = address;
    this.words = (address.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const requested = attributes.flatMap(({ name, values }, column) => {
      const value = address[getFilterParameter(name)];
      return value ? [[column, values.indexOf(value)]] : [];
    });
    this.isActive = Object.keys(address).some(isFilter);
    this.byAttribute = requested.length > 0;
    this.selected = segments.map((segment) =>
      requested.every(([column, index]) => segment[column] === index),
    );
  }

  /** Count the traces of a run, finding, group or path with the selected attribute values. */
  countTraces({ cells = [], traces, observed_traces }) {
    if (!this.byAttribute) return traces ?? observed_traces;
    let total = 0;
    for (let index = 0; index < cells.length; index += 2)
      total += this.selected[cells[index]] ? cells[index + 1] : 0;
    return total;
  }

  matchesSearch(texts) {
    if (!this.words.length) return true;
    const text = texts().join("\n").toLowerCase();
    return this.words.every((word) => text.includes(word));
  }

  matchesFinding(finding) {
    const { summary, finding_id, events = [], evidence = [], examples = [] } = finding;
    return (
      this.#matchesKindAndStatus(finding) &&
      (!this.byAttribute || this.countTraces(finding) > 0) &&
      this.matchesSearch(() => [
        summary,
        finding_id,
        ...events,
        ...evidence,
        ...examples.map((e) => e.trace_id),
      ])
    );
  }

  /** A path has the kinds and statuses of the findings that its traces show. */
  matchesPath(path) {
    const { kind, status, in: id } = this.address;
    return (
      (!(kind || status || id) ||
        path.findings.some((finding) => this.#matchesKindAndStatus(finding))) &&
      this.matchesSearch(() => [
        ...path.trace_ids,
        ...path.moves.map((code) => decodeMove(code).event),
      ])
    );
  }

  /** Return `items` sorted by trace count, if the address has an `order`. */
  sortItems(items) {
    const direction = { frequent: -1, rare: 1 }[this.address.order] ?? 0;
    return [...items].sort((a, b) => direction * (this.countTraces(a) - this.countTraces(b)));
  }

  #matchesKindAndStatus(finding) {
    const {
      kind = finding.kind,
      status = finding.status,
      in: id = finding.finding_id,
    } = this.address;
    return kind === finding.kind && status === finding.status && id === finding.finding_id;
  }
}
