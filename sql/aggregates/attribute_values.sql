-- One row per group, outcome or attribute key of one side.
SELECT attribute, value, sum(traces)::BIGINT AS traces
FROM parts
GROUP BY ALL
ORDER BY ALL;
