-- At most one row: the run or batch that has this id or, given none, the batch published last.
SELECT batch_id, CASE WHEN batch_id <> $name THEN run_id END AS run_id
FROM stored.runs
WHERE $name IS NULL OR $name IN (run_id, batch_id)
ORDER BY finished_at DESC, batch_id
LIMIT 1;
