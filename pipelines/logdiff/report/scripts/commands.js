// SQL and shell commands for the reader to copy. Ids are quoted, whatever they hold.
import { report } from "report";

const quoteSql = (text) => `'${text.replaceAll("'", "''")}'`;
const quoteShell = (text) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
const storeOption = `--store ${quoteShell(report.store)}`;
const buildRunPredicate = (run) => `WHERE run_id = ${quoteSql(run.run_id)}`;

// One id can be a known test gap, normal for one merchant, and a defect in a release.
function buildScopeOption({ subject }) {
  if (report.workflow === "diff") return "";
  return `--scope ${quoteShell(report.workflow === "merchants" ? `merchants:${subject}` : report.workflow)} `;
}

export const sql = {
  runs: () => `SELECT * FROM runs\nWHERE batch_id = ${quoteSql(report.batch_id)};`,
  findings: (run) => `SELECT * FROM findings\n${buildRunPredicate(run)}\nORDER BY rank;`,
  groups: (run) =>
    `SELECT * FROM difference_groups\n${buildRunPredicate(run)}\nORDER BY traces DESC;`,
  alignments: (run) => `SELECT * FROM alignments\n${buildRunPredicate(run)};`,
  traces: (run, finding) =>
    "SELECT trace_id, file, line\nFROM finding_traces\n" +
    `LEFT JOIN alignments\n  USING (run_id, trace_id)\n${buildRunPredicate(run)}\n` +
    `  AND finding_id = ${quoteSql(finding.finding_id)};`,
  rejected: () => "SELECT file, line, cause FROM rejected_lines;",
};

export const shell = {
  sql: () => `logdiff sql ${storeOption}`,
  accept: (run, finding) =>
    `logdiff triage accept ${quoteShell(finding.finding_id)} --reason "..." ${buildScopeOption(run)}${storeOption}`,
  reopen: (finding) => `logdiff triage reopen ${quoteShell(finding.finding_id)} ${storeOption}`,
  report: (run) => `logdiff report ${quoteShell(run.run_id)} --out run.html ${storeOption}`,
};
