-- One row per environment and event name.
--   environment: live or test; reference or observed for the inputs of a diff.
--   name: The event's name: its message, with the variable parts masked.
--   count: How often it was logged.
--   traces: The number of traces that have it.
--   first_day: The first day of such a trace.
--   last_day: The last day of such a trace.
--   example: A message of this name, with card numbers masked.
WITH used AS (
    SELECT environment, variant_id, count(*) AS n, min(day) AS first_day, max(day) AS last_day
    FROM stored.traces
    GROUP BY environment, variant_id
),

variant_events AS (
    SELECT variant_id, name, count(*) AS repeats
    FROM (
        SELECT variant_id, unnest(events) AS name
        FROM (SELECT DISTINCT ON (variant_id) variant_id, events FROM stored.variants)
    )
    GROUP BY variant_id, name
)

SELECT
    environment,
    name,
    sum(n * repeats)::BIGINT AS count,
    sum(n)::BIGINT AS traces,
    min(first_day) AS first_day,
    max(last_day) AS last_day,
    any_value(example) AS example
FROM used
JOIN variant_events USING (variant_id)
LEFT JOIN (SELECT name, min(example) AS example FROM stored.examples GROUP BY name) USING (name)
GROUP BY environment, name;
