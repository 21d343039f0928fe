// The page's data, as report/page_data.py wrote it.
import { readEmbedded } from "embedded";

export const report = readEmbedded("report");

const KINDS = ["match", "added", "skipped"];
export const SIGNS = { match: "=", added: "+", skipped: "−", changed: "~" };

for (const run of report.runs) {
  for (const list of ["findings", "paths", "groups", "notes", "scenarios"]) run[list] ??= [];
  run.counts ??= { findings: 0, raised: 0, accepted: 0, resolved: 0, ignored: 0, chance: 0 };
  run.name = run.subject ?? run.observed;
  run.conforming = run.observed_traces - run.deviating_traces - run.unaligned_traces;
  if (Number.isNaN(run.conforming)) run.conforming = null;
  run.raised = run.findings.filter((finding) => finding.category === "raised");
  const byId = new Map(run.findings.map((finding) => [finding.finding_id, finding]));
  for (const path of run.paths) path.findings = path.findings.flatMap((id) => byId.get(id) ?? []);
  for (const group of run.groups) group.path = run.paths[group.path];
}

/** Decode `code` to {kind, event}, or to {kind: "gap", count} for omitted moves. */
export const decodeMove = (code) =>
  code < 0
    ? { kind: "gap", count: -code }
    : { kind: KINDS[code % 3], event: report.names[Math.floor(code / 3)] };

export const isDifference = (move) => move.kind === "added" || move.kind === "skipped";

const histories = new Map(report.history.map(({ subject, runs }) => [subject, runs]));

/** Return the runs of `subject` up to this batch; `batch` indexes `report.batches`. */
export const getHistory = (subject) =>
  (histories.get(subject) ?? []).map(([batch, verdict, traces, conforming]) => ({
    batch,
    verdict,
    traces,
    conforming,
    ...report.batches[batch],
  }));

/** Return the rate of `finding` in each evaluated run of the subject of `run`. */
export const getTrend = (run, finding) =>
  getHistory(run.subject)
    .filter((earlier) => earlier.conforming != null)
    .map(({ batch, day }) => ({ batch, day, value: finding.trend[batch] ?? 0 }));

/** The relative URL of the store's directory; null if the page was copied elsewhere. */
export const storeDirectoryUrl = location.pathname.endsWith(`/reports/${report.batch_id}.html`)
  ? "../"
  : report.workflow === "diff" && location.pathname.endsWith("/report.html")
    ? "./"
    : null;
