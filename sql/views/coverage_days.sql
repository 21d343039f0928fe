-- One row per release and day that the coverage workflow has evaluated.
--   release: The release.
--   day: The day that was evaluated.
--   verdict: pass, fail or unknown.
--   live_traces: Its complete live traces.
--   test_traces: The automated tests that they were compared with.
--   untested_traces: Live traces that the model of the tests does not accept.
--   coverage: The fraction of live traces that it does accept.
--   gaps: How many findings were raised, accepted ones included.
--   run_id: The run.
SELECT
    subject AS release,
    day,
    verdict,
    observed_traces AS live_traces,
    reference_traces AS test_traces,
    deviating_traces AS untested_traces,
    1 - (deviating_traces + unaligned_traces) / nullif(observed_traces, 0) AS coverage,
    raised_findings AS gaps,
    run_id
FROM stored.runs
WHERE batch_id = 'coverage-' || day;
