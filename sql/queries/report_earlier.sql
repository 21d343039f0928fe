-- One row per batch in a page's history, oldest first, ending with the page's own.
-- Diffs belong together only if they have the same reference.
WITH batches AS (
    SELECT batch_id, publication, max(day) AS day, max(finished_at) AS finished_at
    FROM stored.runs
    WHERE starts_with("partition", $workflow) AND (workflow <> 'diff' OR reference = $reference)
    GROUP BY batch_id, publication
    -- Of a day's batches take the page's own, or else the one that was not quarantined.
    QUALIFY $workflow = 'diff'
        OR row_number() OVER (PARTITION BY max(day) ORDER BY batch_id <> $batch_id, batch_id) = 1
),

ordered AS (
    SELECT
        *,
        row_number() OVER (
            ORDER BY if($workflow = 'diff', finished_at, day::TIMESTAMPTZ), batch_id
        ) AS batch_number
    FROM batches
)

SELECT batch_id, publication, day
FROM ordered, (SELECT batch_number AS current_number FROM ordered WHERE batch_id = $batch_id)
WHERE batch_number BETWEEN current_number - $batches + 1 AND current_number
ORDER BY batch_number;
