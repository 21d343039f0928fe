-- One row per side, stratum, release and set of candidate features. `words` has a bit for each.
SELECT is_observed, stratum, release, words, sum(traces)::BIGINT AS traces
FROM parts
GROUP BY ALL
ORDER BY ALL;
