-- One row per merchant and outcome: its complete live traces in a week, and in the week before.
SELECT
    merchant,
    outcome,
    count(*) FILTER (day > $day::DATE - 7) AS week,
    count(*) FILTER (day <= $day::DATE - 7) AS week_before
FROM stored.traces
WHERE list_contains($partitions, "partition") AND completeness = 'complete'
GROUP BY ALL;
