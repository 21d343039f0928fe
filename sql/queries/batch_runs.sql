-- One row per run of a batch: failed ones, then unknown ones, then those that passed.
SELECT * EXCLUDE ("partition")
FROM stored.runs
WHERE "partition" = $batch_id
ORDER BY list_position(['fail', 'unknown', 'pass'], verdict), run_id;
