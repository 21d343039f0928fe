-- One row per scenario of a coverage batch, or of the one run in it that `name` names.
SELECT runs.subject AS "release", scenarios.*
FROM scenarios
JOIN runs USING (run_id)
WHERE batch_id = $batch_id AND ($name IS NULL OR $name IN (run_id, batch_id))
ORDER BY observed_traces DESC, run_id, rank;
