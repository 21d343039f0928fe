// A run's data quality.
import { sql } from "commands";
import { formatCount, formatNumber } from "format";
import { html } from "html";
import { report } from "report";
import { Query, Section, Sentence } from "widgets";

/** Return a short label for the data quality of `run`, and its colour class. */
export function summariseQuality(run) {
  const failed = report.checks.filter((check) => !check.passed).length;
  if (failed) return [`${formatCount(failed, "check")} failed`, "fail"];
  if (!run.observed_traces) return ["No traces", "unknown"];
  return run.notes.length
    ? [formatCount(run.notes.length, "note"), "unknown"]
    : ["No issues", "pass"];
}

export function Quality({ run }) {
  const accounting = [
    ["Conform to the model", run.conforming],
    ["Deviate from it", run.deviating_traces],
    ["Given up at a limit of the aligner", run.unaligned_traces],
    ["Open, incomplete or damaged, so not aligned", run.unfinished_traces],
    ["Excluded from every test", run.excluded_traces],
  ];
  return html`
    <div class="detail">
      <div class="stack">
        <${Section} title="Notes">
          ${
            run.notes.length
              ? html`<ul class="evidence">${run.notes.map((note) => html`<li><${Sentence} text=${note} /></li>`)}</ul>`
              : html`<p class="muted">Reading and aligning the logs gave nothing to remark on.</p>`
          }
        <//>
        ${report.checks.length > 0 && html`<${Checks} checks=${report.checks} />`}
      </div>
      <div class="stack">
        <${Section} title="Observed traces" flush>
          <table>
            ${accounting.map(([name, count]) => html`<tr><td>${name}</td><td class="number">${formatNumber(count)}</td></tr>`)}
          </table>
        <//>
        <${Section} title="Lines that could not be used"><${Query} label="the SQL" text=${sql.rejected()} /><//>
      </div>
    </div>`;
}

export const Checks = ({ checks, title = "Checks" }) => html`
  <${Section} title=${title} flush>
    <div class="scroll">
      <table>
        ${checks.map(
          ({ name, passed, detail }) => html`
          <tr>
            <td><span class="badge ${passed ? "pass" : "fail"}">${passed ? "✓ passed" : "✕ failed"}</span></td>
            <td>${name}</td>
            <td class="muted">${detail}</td>
          </tr>`,
        )}
      </table>
    </div>
  <//>`;
