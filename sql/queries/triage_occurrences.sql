-- One row per run that raised a finding, oldest first.
SELECT
    r.batch_id, r.workflow, r.subject, r.is_latest,
    f.status, f.summary, f.rate, f.reference_rate, f.observed_ms
FROM findings AS f
JOIN (
    SELECT *, finished_at = max(finished_at) OVER (PARTITION BY workflow) AS is_latest FROM runs
) AS r USING (run_id)
WHERE f.finding_id = $finding_id AND f.raised
ORDER BY if(r.workflow = 'diff', r.finished_at, r.day::TIMESTAMPTZ), run_id;
