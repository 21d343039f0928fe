-- One row per run in each workflow's latest batch that has a verdict other than unknown.
--   run_id: The run.
--   workflow: diff, releases, merchants or coverage.
--   day: The day that was evaluated.
--   subject: The release or merchant that was evaluated.
--   verdict: pass, fail or unknown.
--   reason: Why it has that verdict.
--   observed_traces: Complete traces that were observed.
--   batch_id: Shared by the runs that were published together.
SELECT run_id, workflow, day, subject, verdict, reason, observed_traces, batch_id
FROM stored.runs
QUALIFY batch_id = arg_max(
    if(verdict = 'unknown', NULL, batch_id),
    if(workflow = 'diff', finished_at, day::TIMESTAMPTZ)
) OVER (PARTITION BY workflow);
