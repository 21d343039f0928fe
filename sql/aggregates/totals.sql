-- One row: the size and the time range of one side.
SELECT
    sum(traces)::BIGINT AS traces,
    sum(timed_traces)::BIGINT AS timed_traces,
    min(first_start_us) AS first_start_us,
    max(last_start_us) AS last_start_us,
    max(last_end_us) AS last_end_us
FROM parts;
