-- One row per run and complete observed trace.
--   run_id: The run.
--   trace_id: The trace.
--   conforms: Whether the specification accepts the trace as it is.
--   cost: Its added plus skipped events, weighted if costs are set; null if given up.
--   moves: The alignment in logged order: a kind (match, added or skipped) and an event each.
--   log_likelihood: Natural log of the probability of the aligned path under the reference.
--   search: finished; bounded if the cost may not be minimal; given_up if past a limit.
--   day: The UTC day of the trace.
--   merchant: The trace's merchant.
--   release: The trace's release.
--   outcome: How the trace ended.
--   attributes: Its other attributes, as a JSON object.
--   file: The file of its first event.
--   line: The line of its first event.
--   variant_id: Equal for traces with equal events.
SELECT
    t.run_id,
    t.trace_id,
    coalesce(a.cost = 0, false) AS conforms,
    a.cost,
    CASE
        WHEN a.cost = 0 THEN list_transform(v.events, lambda e: {'kind': 'match', 'event': e})
        ELSE a.moves
    END AS moves,
    a.log_likelihood,
    a.search,
    t.day,
    t.merchant,
    t.release,
    t.outcome,
    t.attributes,
    t.file,
    t.line,
    t.variant_id
FROM stored.run_traces AS t
JOIN stored.variant_alignments AS a USING ("partition", run_id, variant_id)
JOIN stored.run_variants AS v USING ("partition", variant_id);
