-- One row per event name of one side.
SELECT
    name,
    sum(traces)::BIGINT AS traces,
    sum(occurrences)::BIGINT AS occurrences,
    max(max_repeats) AS max_repeats
FROM parts
GROUP BY ALL
ORDER BY ALL;
