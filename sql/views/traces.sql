-- One row per ingested trace. The inputs of diffs are here too, each trace once; a reference
-- trace whose id an observed trace has is left out, so that a join on trace_id is one to one.
--   trace_id: The id as logged.
--   day: The UTC day of its first event; null if the log has no times.
--   environment: live or test; reference or observed for the inputs of a diff.
--   merchant: Whose terminal or service logged it.
--   release: The software version that logged it.
--   outcome: How it ended.
--   events: Its event names, in order.
--   completeness: complete, open, incomplete or damaged. Only complete traces are compared.
--   started_at: The time of its first event.
--   duration_ms: The time from its first event to its last.
--   attributes: Its other attributes, as a JSON object of text values.
--   file: The file of its first event.
--   line: The line of its first event.
--   variant_id: Equal for traces with equal events.
WITH ingested AS NOT MATERIALIZED (
    FROM stored.traces WHERE "partition" NOT LIKE 'diff-%'
),

diffed AS NOT MATERIALIZED (
    FROM stored.traces WHERE "partition" LIKE 'diff-%'
),

-- The first input to hold each trace that was not also ingested.
first_partitions AS (
    SELECT trace_id, variant_id, started_at, min((environment, "partition")) AS home
    FROM diffed AS d
    ANTI JOIN ingested AS i
        ON d.trace_id = i.trace_id
        AND d.variant_id = i.variant_id
        AND d.started_at IS NOT DISTINCT FROM i.started_at
    WHERE environment = 'observed'
        OR trace_id NOT IN (SELECT trace_id FROM diffed WHERE environment = 'observed')
    GROUP BY ALL
),

listed AS NOT MATERIALIZED (
    FROM ingested
    UNION ALL
    FROM diffed AS d
    SEMI JOIN first_partitions AS h
        ON d.trace_id = h.trace_id
        AND d.variant_id = h.variant_id
        AND d.started_at IS NOT DISTINCT FROM h.started_at
        AND (d.environment, d."partition") = h.home
)

SELECT
    t.trace_id,
    t.day,
    t.environment,
    t.merchant,
    t.release,
    t.outcome,
    v.events,
    t.completeness,
    t.started_at,
    list_sum(t.gaps_ms) AS duration_ms,
    t.attributes,
    t.file,
    t.line,
    t.variant_id
FROM listed AS t
JOIN stored.variants AS v USING ("partition", variant_id);
