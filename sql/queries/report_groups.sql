-- One row per group of identical differences that a page shows: the largest and the smallest.
-- These are the groups of the view difference_groups, with their variants instead of their moves.
WITH groups AS (
    SELECT
        run_id,
        list_filter(moves, lambda m: m.kind <> 'match') AS differences,
        sum(traces)::BIGINT AS traces,
        list(variant_id) AS variant_ids,
        arg_min(variant_id, (-traces, example_trace_id)) AS variant_id
    FROM stored.variant_alignments
    WHERE "partition" = $publication AND run_id IN (SELECT unnest($detailed::VARCHAR [])) AND cost > 0
    GROUP BY ALL
),

ranked AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY run_id) AS groups,
        row_number() OVER (PARTITION BY run_id ORDER BY traces DESC, variant_id) AS size_rank
    FROM groups
)

SELECT
    ranked.* EXCLUDE (differences),
    len(labels.renamed) > 0 AS renamed,
    len(labels.relocated) > 0 AS relocated
FROM ranked
JOIN (FROM difference_groups WHERE run_id IN (SELECT unnest($detailed::VARCHAR []))) AS labels
    USING (run_id, differences)
WHERE size_rank <= $largest OR size_rank > groups - $smallest
ORDER BY run_id, size_rank;
