-- One row per quality check of a batch's tables, or of the period that it evaluates; failed ones first.
SELECT concat_ws(': ', environment, name) AS name, passed, detail
FROM stored.quality_checks
-- A period's partition ends in its last day, so this predicate prunes the other partitions.
WHERE ("partition" = $batch_id OR ends_with("partition", $day::VARCHAR))
    AND (
        batch_id = $batch_id
        OR (
            stage = 'inputs' AND $workflow <> 'diff'
            AND (environment = 'live' OR $workflow = 'coverage')
            AND (first_day < day) = ($workflow = 'merchants')
        )
    )
ORDER BY passed, stage, name;
