-- One row per directly-follows edge of one side. Null is the start or the end of a trace.
SELECT source, target, sum(traces)::BIGINT AS traces
FROM parts
GROUP BY ALL
ORDER BY ALL;
