-- One row per evaluated run of the releases and merchants workflows: its two models compared.
--   run_id: The run. Its observed traces are learned with the settings of its specification.
--   workflow: releases or merchants.
--   day: The day that was evaluated.
--   subject: The release or merchant that was evaluated.
--   equivalent: Whether the two automata accept the same traces.
--   traffic_precision: The fraction of observed traces that the specification accepts.
--   traffic_recall: The fraction of reference traces that the observed model accepts.
--   traffic_f_measure: Their harmonic mean; of the three F-measures, the most stable.
--   language_precision: Of the W-method's tests that the observed model accepts, the fraction that the specification does.
--   language_recall: Of the tests that the specification accepts, the fraction that the observed model does.
--   language_f_measure: Their harmonic mean.
--   language_specificity: Of the tests that the specification rejects, the fraction that the observed model does.
--   language_bcr: The mean of recall and specificity.
--   structure_precision: The fraction of the observed model's transitions that LTSDiff finds in both.
--   structure_recall: The fraction of the specification's transitions that it finds in both.
--   structure_f_measure: Their harmonic mean.
--   reference_states: The size of the specification.
--   observed_states: The size of the observed model.
--   shared_transitions: Transitions in both.
--   removed_transitions: Transitions only in the specification.
--   added_transitions: Transitions only in the observed model.
SELECT
    run_id,
    runs.workflow,
    runs.day,
    runs.subject,
    scores.* EXCLUDE (run_id, "partition")
FROM stored.model_comparisons AS scores
JOIN stored.runs AS runs USING (run_id);
