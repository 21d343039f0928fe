-- One row per run whose models were compared: the F-measures.
SELECT
    run_id,
    traffic_f_measure AS traffic,
    language_f_measure AS "language",
    structure_f_measure AS structure
FROM stored.model_comparisons
WHERE "partition" = $publication;
