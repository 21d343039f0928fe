-- One row per batch, newest first, with the first few of its runs: failed ones before the others.
SELECT
    batch_id,
    min(publication) AS publication,
    min(workflow) AS workflow,
    max(day) AS day,
    max(finished_at) AS finished_at,
    count(*) AS runs,
    count(*) FILTER (verdict = 'fail') AS failed,
    count(*) FILTER (verdict = 'unknown') AS unknown,
    sum(observed_traces)::BIGINT AS traces,
    arg_min(
        {
            'run_id': run_id, 'subject': subject, 'verdict': verdict, 'reason': reason,
            'reference': reference, 'observed': observed
        },
        (list_position(['fail', 'unknown', 'pass'], verdict), -deviating_traces, run_id),
        $named
    ) AS first_runs
FROM stored.runs
GROUP BY batch_id
ORDER BY if(min(workflow) = 'diff', max(finished_at)::DATE, max(day)) DESC, max(finished_at) DESC, batch_id;
