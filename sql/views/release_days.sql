-- One row per release and day that the releases workflow has evaluated.
--   release: The release.
--   day: The day that was evaluated.
--   verdict: pass, fail or unknown.
--   reference: What it was compared with.
--   traces: Its complete live traces.
--   traffic_share: Their fraction of that day's, over all releases: how far it is rolled out.
--   deviating_rate: The fraction of them that the reference's model does not accept.
--   false_alarm_rate: The deviating fraction to expect if nothing changed.
--   raised_findings: How many findings were raised, accepted ones included.
--   run_id: The run.
SELECT
    subject AS release,
    day,
    verdict,
    reference,
    observed_traces AS traces,
    observed_traces / nullif(sum(observed_traces) OVER (PARTITION BY day), 0) AS traffic_share,
    deviating_traces / nullif(observed_traces, 0) AS deviating_rate,
    false_alarm_rate,
    raised_findings,
    run_id
FROM stored.runs
WHERE batch_id = 'releases-' || day;
