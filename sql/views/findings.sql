-- One row per run and finding: the differences that have one cause.
--   run_id: The run.
--   finding_id: Made from the kind and the event names, so it survives relearning.
--   kind: added, skipped, renamed, moved, replaced, vanished, shifted, slower, incomplete or rule.
--   summary: What changed, as a sentence.
--   events: The events that it is about.
--   traces: How many observed traces show it.
--   rate: Their fraction of the observed traces that are complete or incomplete.
--   reference_rate: The same share in the reference; for differences, in held-out traces.
--   raised: Whether it is beyond chance and large enough to matter.
--   status: new, ongoing, resolved, regressed or accepted; chance if it is not raised; ignored if `findings.ignore_kinds` has its kind.
--   accepted_reason: Why it was accepted, if it is.
--   rank: Its position in the run, from 1: raised first, then by harm.
--   new_events: Those of its events that the reference never logs.
--   rate_low: The lower end of the rate's 95% interval.
--   rate_high: The upper end of the rate's 95% interval.
--   reference_rate_low: The lower end of the reference rate's 95% interval.
--   reference_rate_high: The upper end of the reference rate's 95% interval.
--   p_value: The chance of so large a difference with no change, corrected for the tests made.
--   after_event: The last event before it; null at the start of a trace.
--   expected: What the reference does after that event: an event and its share each.
--   concentration: Attribute values that hold a far larger share of it than of all traces.
--   outcomes: How its traces end, beside reference traces that reach the same point.
--   evidence: Other effects of the same cause, a sentence each.
--   observed_ms: For a slower step, its mean time now.
--   reference_ms: For a slower step, its mean time in the reference.
--   reference_path: A reference trace that shows what was expected, where no alignment does.
--   examples: A few of its traces, with the file, line and masked text of the difference.
--   severity: critical, or the worst level of the events that it adds: fatal, error, warning, info or debug.
--   service: The service that was running where its traces first differ, if the logs name one.
--   entry_point: The route, or else the first event, that nearly all of its traces have.
--   first_seen_at: When the first of its traces started.
SELECT
    run_id,
    finding_id,
    kind,
    summary,
    events,
    traces,
    rate,
    reference_rate,
    raised,
    status,
    accepted_reason,
    rank,
    new_events,
    rate_low,
    rate_high,
    reference_rate_low,
    reference_rate_high,
    p_value,
    after_event,
    expected,
    concentration,
    outcomes,
    evidence,
    observed_ms,
    reference_ms,
    reference_path,
    examples,
    severity,
    service,
    entry_point,
    first_seen_at
FROM stored.findings;
