-- One row per live flow that a coverage page suggests as a test.
SELECT run_id, summary, gain_traces, gain, coverage, events, untested_step, trace_id, file, line
FROM stored.scenarios
WHERE "partition" = $publication AND run_id IN (SELECT unnest($detailed::VARCHAR []))
    AND rank <= $per_run
ORDER BY run_id, rank;
