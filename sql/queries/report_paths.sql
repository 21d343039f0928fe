-- One row per variant that a page shows: the requested examples, and in each detailed run
-- the most frequent that deviate, a quarter as many that conform, and some of every raised finding.
WITH aligned AS NOT MATERIALIZED (
    FROM stored.variant_alignments
    WHERE "partition" = $publication AND cost IS NOT NULL
),

finding_variants AS (
    SELECT run_id, variant_id
    FROM (FROM stored.finding_traces WHERE "partition" = $publication)
    SEMI JOIN (FROM stored.findings WHERE "partition" = $publication AND raised)
        USING (run_id, finding_id)
    JOIN (FROM stored.run_traces WHERE "partition" = $publication) USING (run_id, trace_id)
    WHERE run_id IN (SELECT unnest($detailed::VARCHAR []))
    GROUP BY run_id, finding_id, variant_id
    ORDER BY
        row_number() OVER (PARTITION BY run_id, finding_id ORDER BY count(*) DESC, variant_id),
        run_id,
        finding_id
    LIMIT $per_run // 2
),

requested AS (
    SELECT unnest($example_runs::VARCHAR []) AS run_id, unnest($examples::BIGINT []) AS variant_id
    UNION
    SELECT run_id, variant_id
    FROM aligned
    WHERE run_id IN (SELECT unnest($detailed::VARCHAR []))
    QUALIFY
        row_number() OVER (PARTITION BY run_id, cost = 0 ORDER BY traces DESC, variant_id)
        <= if(cost = 0, $per_run // 4, $per_run)
    UNION
    SELECT run_id, variant_id FROM finding_variants
),

members AS (
    SELECT run_id, variant_id, min(trace_id, 3) AS trace_ids
    FROM stored.run_traces
    SEMI JOIN requested USING (run_id, variant_id)
    WHERE "partition" = $publication
    GROUP BY ALL
)

SELECT
    a.run_id,
    a.variant_id,
    a.traces,
    m.trace_ids,
    if(a.cost = 0, v.events, [move.event FOR move IN a.moves]) AS events,
    if(a.cost = 0, ['match' FOR _ IN v.events], [move.kind FOR move IN a.moves]) AS kinds
FROM aligned AS a
JOIN members AS m USING (run_id, variant_id)
JOIN (FROM stored.run_variants WHERE "partition" = $publication) AS v USING (variant_id)
ORDER BY a.run_id, a.traces DESC, a.variant_id;
