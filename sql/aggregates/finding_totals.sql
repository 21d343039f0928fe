-- One row per finding and side.
SELECT
    finding,
    is_observed,
    sum(traces)::BIGINT AS traces,
    min(first_seen_us) AS first_seen_us,
    sum(exposed_traces)::BIGINT AS exposed_traces,
    sum(lead_traces)::BIGINT AS lead_traces,
    sum(duration_us)::DOUBLE AS duration_us
FROM parts
GROUP BY ALL
ORDER BY ALL;
