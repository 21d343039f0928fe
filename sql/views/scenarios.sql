-- One row per coverage run and live flow that is worth adding to the tests.
--   run_id: The run.
--   rank: Its position, from 1. Each gain assumes that the scenarios before it were added.
--   scenario_id: Made from its events, so the same flow has the same id in every run.
--   summary: Its first step that the tests lack, in words.
--   gain_traces: The live traces of the run that it newly covers, measured by learning again.
--   gain: Those as a fraction of the run's live traces.
--   coverage: The fraction of live traces that is covered with it and those before it.
--   events: Its event names, in the order that was logged.
--   untested_step: The position in `events`, from 1, of that first step; one past the last if no test ends here.
--   outcome: The outcome of its example.
--   trace_id: A live trace that took exactly this flow.
--   file: Where that trace begins.
--   line: The line in that file.
--   test_release: The release that the run's tests name, if any.
--   test_day: The last day of those tests.
SELECT
    run_id,
    rank,
    scenario_id,
    summary,
    gain_traces,
    gain,
    coverage,
    events,
    untested_step,
    outcome,
    trace_id,
    file,
    line,
    test_release,
    test_day
FROM stored.scenarios;
