-- One row per item on a page and combination of attribute values: how many traces have it.
-- The caller numbers the items in page_items: each is a run, a finding or a set of variants.
WITH observed AS NOT MATERIALIZED (
    SELECT run_id, trace_id, variant_id, outcome, merchant, release, attributes
    FROM stored.run_traces
    WHERE "partition" = $publication
),

items AS MATERIALIZED (FROM page_items),

-- Materialized, or the planner may first pair every finding with every trace of its run.
finding_members AS MATERIALIZED (
    SELECT i.item, run_id, f.trace_id
    FROM items AS i
    JOIN stored.finding_traces AS f USING (run_id, finding_id)
    WHERE f."partition" = $publication
),

members AS (
    SELECT i.item, o.*
    FROM (FROM items WHERE variant_id IS NULL AND finding_id IS NULL) AS i
    JOIN observed AS o USING (run_id)
    UNION ALL
    SELECT i.item, o.*
    FROM items AS i
    JOIN observed AS o USING (run_id, variant_id)
    UNION ALL
    SELECT i.item, o.*
    FROM finding_members AS i
    JOIN observed AS o USING (run_id, trace_id)
)

SELECT item, outcome, merchant, release, attributes, count(*) AS traces
FROM members
GROUP BY ALL;
