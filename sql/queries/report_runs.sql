-- One row per run of a batch, or the one run that is named; failed runs first, then unknown ones.
SELECT * EXCLUDE ("partition")
FROM stored.runs
WHERE "partition" = $batch_id AND run_id = coalesce($run_id, run_id)
ORDER BY
    list_position(['fail', 'unknown', 'pass'], verdict),
    deviating_traces DESC,
    observed_traces DESC,
    run_id;
