-- One row per merchant and week in which it has live traces, beside the week before.
--   merchant: The merchant.
--   week: The Monday on which the week begins, in UTC.
--   traces: Its live traces that week.
--   previous_traces: Its live traces in the week before.
--   outcomes: For each outcome, its fraction of the week's traces.
--   previous_outcomes: The same for the week before; null if that had no traces.
--   verdict: That of the merchants workflow for the week; null if it has not run.
--   raised_findings: How many findings that run raised.
--   run_id: That run.
WITH days AS (
    SELECT merchant, day, outcome, count(*) AS traces
    FROM stored.traces
    WHERE starts_with("partition", 'live-')
    GROUP BY ALL
),

shares AS (
    SELECT
        merchant,
        date_trunc('week', day)::DATE AS week,
        outcome,
        sum(traces) AS total,
        total / sum(total) OVER (PARTITION BY merchant, week) AS share
    FROM days
    WHERE day IS NOT NULL
    GROUP BY 1, 2, 3
),

weeks AS (
    SELECT
        merchant,
        week,
        sum(total)::BIGINT AS traces,
        map_from_entries(
            list((outcome, share) ORDER BY outcome) FILTER (outcome IS NOT NULL)
        ) AS outcomes
    FROM shares
    GROUP BY merchant, week
)

SELECT
    w.merchant,
    w.week,
    w.traces,
    coalesce(p.traces, 0) AS previous_traces,
    w.outcomes,
    p.outcomes AS previous_outcomes,
    r.verdict,
    r.raised_findings,
    r.run_id
FROM weeks AS w
LEFT JOIN weeks AS p ON p.merchant IS NOT DISTINCT FROM w.merchant AND p.week = w.week - 7
LEFT JOIN stored.runs AS r
    ON r.subject = w.merchant AND r.batch_id = 'merchants-' || (w.week + 6);
