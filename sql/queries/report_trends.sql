-- One row per subject and finding on a page: its rate in each of the given publications that has it.
SELECT
    r.subject,
    f.finding_id,
    list(list_position($publications, f."partition") - 1 ORDER BY f."partition") AS batches,
    list(f.rate ORDER BY f."partition") AS rates
FROM stored.findings AS f
JOIN stored.runs AS r USING (run_id)
WHERE list_contains($publications, f."partition") AND list_contains($batch_ids, r."partition")
    AND f.finding_id IN (SELECT unnest($findings::VARCHAR []))
GROUP BY ALL;
