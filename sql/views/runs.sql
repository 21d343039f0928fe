-- One row per comparison: a diff, or one release or merchant in a workflow.
--   run_id: Names the run. A rerun of the same comparison has the same id.
--   workflow: diff, releases, merchants or coverage.
--   verdict: pass, fail, or unknown when there was too little to judge.
--   reason: Why it has that verdict.
--   day: The day that was judged; for a diff, the last day of the observed traces.
--   subject: The release or merchant that was judged.
--   reference: What the specification was learned from.
--   observed: What was aligned against it.
--   raised_findings: How many findings were raised, accepted ones included.
--   reference_traces: Complete traces in the reference.
--   observed_traces: Complete traces that were observed.
--   deviating_traces: Observed traces that the specification does not accept.
--   unaligned_traces: Observed traces whose alignment was given up at a limit.
--   unfinished_traces: Open, incomplete or damaged traces, which are not aligned.
--   false_alarm_rate: The share of held-out reference traces that deviate.
--   model_states: The size of the specification.
--   model: The specification's file, relative to the store.
--   notes: Caveats about the data, a sentence each.
--   batch_id: Shared by the runs that were published together.
--   finished_at: When it was published.
--   min_detectable_rate: The smallest fraction of the observed traces in which a never-seen step would have been raised.
--   excluded_traces: Observed traces that took part in no test: open or damaged ones, or all if nothing was compared.
SELECT
    run_id,
    workflow,
    verdict,
    reason,
    day,
    subject,
    reference,
    observed,
    raised_findings,
    reference_traces,
    observed_traces,
    deviating_traces,
    unaligned_traces,
    unfinished_traces,
    false_alarm_rate,
    model_states,
    model,
    notes,
    batch_id,
    finished_at,
    min_detectable_rate,
    excluded_traces
FROM stored.runs;
