-- One row per finding, attribute and value. Finding -1 stands for all observed traces.
SELECT finding, attribute, value, sum(traces)::BIGINT AS traces
FROM parts
GROUP BY ALL
ORDER BY ALL;
