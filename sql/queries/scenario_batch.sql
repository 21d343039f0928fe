-- At most one row: the coverage batch that is or holds `name` or, given none, the latest.
SELECT batch_id, bool_or(model IS NOT NULL) AS is_evaluated, min(reason) AS reason
FROM runs
WHERE workflow = 'coverage' AND ($name IS NULL OR $name IN (run_id, batch_id))
GROUP BY batch_id
ORDER BY max(day) DESC
LIMIT 1;
