-- Up to five rows per finding: traces of its most frequent variants.
SELECT finding, trace_id, file, line, event
FROM parts
QUALIFY row_number() OVER (PARTITION BY finding ORDER BY variant_traces DESC, trace_id, file, line) <= 5
ORDER BY finding, variant_traces DESC, trace_id, file, line;
