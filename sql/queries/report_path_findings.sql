-- One row per variant on a page whose traces show any finding: which findings.
SELECT t.run_id, t.variant_id, list_sort(list(DISTINCT f.finding_id)) AS finding_ids
FROM stored.run_traces AS t
JOIN stored.finding_traces AS f USING (run_id, trace_id)
WHERE t."partition" = $publication AND f."partition" = $publication
    AND t.run_id IN (SELECT unnest($detailed::VARCHAR []))
    AND t.variant_id IN (SELECT unnest($variants::BIGINT []))
GROUP BY ALL;
