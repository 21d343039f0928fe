-- One row per key and distinct events around it. The key is a feature or a finding, and a side.
SELECT
    * EXCLUDE (traces, position_sum),
    sum(traces)::BIGINT AS traces,
    sum(position_sum)::BIGINT AS position_sum
FROM parts
GROUP BY ALL
ORDER BY ALL;
