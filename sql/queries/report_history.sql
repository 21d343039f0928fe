-- One row per subject: its runs in the given batches, each as batch (from 0), verdict, traces and
-- conforming traces. Unless $every_subject, only the subjects of the given runs.
SELECT
    subject,
    list(
        json_array(
            list_position($batch_ids, batch_id) - 1,
            verdict,
            observed_traces,
            observed_traces - deviating_traces - unaligned_traces
        )
        ORDER BY list_position($batch_ids, batch_id)
    )::JSON::VARCHAR AS runs
FROM stored.runs
WHERE list_contains($batch_ids, "partition")
GROUP BY subject
HAVING $every_subject OR bool_or(run_id IN (SELECT unnest($runs::VARCHAR [])))
ORDER BY subject;
