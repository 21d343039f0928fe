-- One row per check of a quality gate, with its latest result for a period or a batch.
--   stage: inputs for the traces of a period; published for the tables of a batch.
--   environment: For inputs, live or test.
--   first_day: For inputs, the first day of the period.
--   day: The last day of the period.
--   batch_id: For published tables, their batch.
--   name: What is checked.
--   passed: If any check fails, the verdicts of that period are unknown.
--   observed: The measure; for freshness, the hours from the last trace to the end of its day.
--   least: The lowest value that passes.
--   most: The highest value that passes.
--   detail: What was observed, in words.
SELECT stage, environment, first_day, day, batch_id, name, passed, observed, least, most, detail
FROM stored.quality_checks;
