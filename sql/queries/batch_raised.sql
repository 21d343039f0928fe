-- One row per raised finding of a batch, with the subject of its run.
SELECT r.subject, f.* EXCLUDE ("partition")
FROM stored.findings AS f
JOIN stored.runs AS r USING (run_id)
WHERE r."partition" = $batch_id AND f."partition" = $publication AND f.raised
ORDER BY f.run_id, f.rank;
