-- One row per feature, stratum, side and block: the traces that have the feature.
SELECT feature, stratum, is_observed, block, sum(hits)::BIGINT AS hits
FROM parts
GROUP BY ALL
ORDER BY feature, stratum;
