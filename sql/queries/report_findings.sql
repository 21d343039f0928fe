-- One row per finding that a page shows: the first of each category in each run, and of those
-- the first of all runs in turn. Only the detailed runs include non-significant ones.
WITH ranked AS (
    SELECT
        * EXCLUDE ("partition"),
        CASE
            WHEN status IN ('accepted', 'resolved', 'ignored') THEN status
            WHEN raised THEN 'raised'
            ELSE 'chance'
        END AS category,
        row_number() OVER (PARTITION BY run_id, category ORDER BY rank, finding_id) AS position_in_run
    FROM stored.findings
    WHERE "partition" = $publication AND run_id IN (SELECT unnest($runs::VARCHAR []))
),

selected AS (
    FROM ranked
    WHERE position_in_run <= $per_run
        AND (category <> 'chance' OR run_id IN (SELECT unnest($detailed::VARCHAR [])))
    ORDER BY category <> 'raised', position_in_run, traces DESC, run_id, finding_id
    LIMIT $total
)

SELECT f.* EXCLUDE (position_in_run), min(t.variant_id) AS variant_id
FROM selected AS f
LEFT JOIN (FROM stored.run_traces WHERE "partition" = $publication) AS t
    ON f.run_id = t.run_id AND f.examples[1].trace_id = t.trace_id
GROUP BY ALL
ORDER BY f.run_id, f.rank, f.finding_id;
