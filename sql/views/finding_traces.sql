-- One row per run, finding and observed trace that shows it.
--   run_id: The run.
--   finding_id: The finding.
--   trace_id: The trace.
SELECT run_id, finding_id, trace_id
FROM stored.finding_traces;
