-- One row per attribute that can be a filter, those with the fewest values first. Ids and amounts,
-- which differ in most traces, are excluded.
WITH sample AS (
    SELECT json(attributes)::MAP (VARCHAR, VARCHAR) AS attributes
    FROM (
        SELECT attributes
        FROM stored.run_traces
        WHERE "partition" = $publication AND attributes IS NOT NULL
        ORDER BY md5(trace_id), run_id, attributes
        LIMIT 5000
    )
)

SELECT entry.key AS name
FROM (SELECT unnest(map_entries(attributes)) AS entry FROM sample)
GROUP BY entry.key
HAVING count(DISTINCT entry.value) <= greatest(30, count(*) / 5)
ORDER BY count(DISTINCT entry.value) = 1, count(DISTINCT entry.value), entry.key
LIMIT $max_attributes;
