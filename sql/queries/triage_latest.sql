-- One row per run and raised finding, in the latest batch of each workflow that has a verdict.
SELECT r.workflow, r.subject, run_id, f.finding_id, f.status, f.summary, f.rate
FROM stored.findings AS f
JOIN latest_runs AS r USING (run_id)
WHERE f.raised
ORDER BY f.status = 'accepted', r.workflow, r.subject, f.rank;
