-- One row per run and sequence of differences, whatever the events around them.
--   run_id: The run.
--   differences: The added and skipped events, in order: a kind and an event each.
--   traces: How many observed traces have just these differences.
--   example_trace_id: A trace of the group's most frequent variant.
--   renamed: Where the example has one event instead of another: old_event, new_event.
--   relocated: Events that are skipped at one position and added at another.
--   example_moves: The whole alignment of the example.
WITH groups AS (
    SELECT
        run_id,
        list_filter(moves, lambda m: m.kind <> 'match') AS differences,
        sum(traces)::BIGINT AS traces,
        arg_min({'trace_id': example_trace_id, 'moves': moves}, (-traces, example_trace_id))
            AS example
    FROM stored.variant_alignments
    WHERE cost > 0
    GROUP BY ALL
)
SELECT
    run_id,
    differences,
    traces,
    example.trace_id AS example_trace_id,
    [
        CASE example.moves[i].kind
            WHEN 'skipped'
                THEN {'old_event': example.moves[i].event, 'new_event': example.moves[i + 1].event}
            ELSE {'old_event': example.moves[i + 1].event, 'new_event': example.moves[i].event}
        END
        FOR i IN range(1, len(example.moves))
        IF list_sort([example.moves[i].kind, example.moves[i + 1].kind]) = ['added', 'skipped']
            AND (i = 1 OR example.moves[i - 1].kind = 'match')
            AND coalesce(example.moves[i + 2].kind, 'match') = 'match'
    ] AS renamed,
    list_sort(list_intersect(
        [d.event FOR d IN differences IF d.kind = 'added'],
        [d.event FOR d IN differences IF d.kind = 'skipped']
    )) AS relocated,
    example.moves AS example_moves
FROM groups;
