-- One row per run and single difference: an event that is added or skipped after another.
--   run_id: The run.
--   kind: added or skipped.
--   event: The event.
--   after_event: The last event before it that matched; null at the start of a trace.
--   traces: How many observed traces have it, once or more.
--   example_trace_id: A trace of the most frequent variant that has it.
WITH moves AS (
    SELECT
        run_id,
        variant_id,
        traces,
        example_trace_id,
        unnest(moves) AS move,
        generate_subscripts(moves, 1) AS place
    FROM stored.variant_alignments
    WHERE cost > 0
),

located AS (
    SELECT DISTINCT
        run_id,
        variant_id,
        traces,
        example_trace_id,
        move.kind,
        move.event,
        last_value(if(move.kind = 'match', move.event, NULL) IGNORE NULLS) OVER (
            PARTITION BY run_id, variant_id ORDER BY place
        ) AS after_event
    FROM moves
    QUALIFY move.kind <> 'match'
)

SELECT
    run_id,
    kind,
    event,
    after_event,
    sum(traces)::BIGINT AS traces,
    arg_min(example_trace_id, (-located.traces, example_trace_id)) AS example_trace_id
FROM located
GROUP BY run_id, kind, event, after_event;
