-- One row per day, environment, release and outcome: the volumes that trends are drawn from.
--   day: The UTC day.
--   environment: live or test; reference or observed for the inputs of a diff.
--   release: The software version.
--   outcome: How the traces ended.
--   traces: How many there are.
--   unfinished_traces: Those that are open, incomplete or damaged.
SELECT
    day,
    environment,
    release,
    outcome,
    count(*) AS traces,
    count(*) FILTER (completeness <> 'complete') AS unfinished_traces
FROM stored.traces
GROUP BY ALL;
