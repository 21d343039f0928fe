-- One row per line that could not be used.
--   file: The file, as it was named.
--   line: Its line number from 1; in Parquet, its row.
--   cause: Why it was rejected.
--   text: The start of the line, with card numbers masked.
--   environment: live or test; reference or observed for the inputs of a diff.
--   merchant: Whose line it is, where that is known.
SELECT file, line, cause, text, environment, merchant
FROM stored.rejected_lines;
