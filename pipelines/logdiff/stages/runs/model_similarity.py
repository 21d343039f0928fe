"""Measures the similarity between a run's specification and a model of its observed traces."""

import polars as pl

from logdiff.automata import Specification
from logdiff.comparison.comparison import MAX_STATES, ModelComparison
from logdiff.learning.baseline import learn_with_same_settings
from logdiff.settings import Settings
from logdiff.stages.runs.run_output import RunOutput
from logdiff.store.tables.comparisons import MEASURES, MODEL_COMPARISONS, SCORES
from logdiff.traces import Traces


def add_model_similarity(
    output: RunOutput, specification: Specification, observed: Traces, settings: Settings
) -> RunOutput:
    """Add the run's row of `model_comparisons`. The scores do not affect the verdict."""
    if not len(variants := observed.complete().variants):
        return output
    learned = learn_with_same_settings(
        specification, variants.sample_evenly(settings.workflows.baseline_traces)
    )
    if max(specification.automaton.states, learned.automaton.states) > MAX_STATES:
        return output
    # `extra_states` must not depend on the models' sizes, or runs would not be comparable.
    options = settings.compare.model_copy(
        update={"extra_states": settings.compare.extra_states or 0}
    )
    comparison = ModelComparison(specification, learned, options)
    language, structure = comparison.language, comparison.structure
    row = {
        "run_id": output.key.run_id,
        "equivalent": comparison.same_language,
        **{
            f"{measure}_{score}": getattr(getattr(comparison, measure), score)
            for measure in MEASURES
            for score in SCORES
        },
        "language_specificity": language.specificity,
        "language_bcr": language.bcr,
        "reference_states": specification.automaton.states,
        "observed_states": learned.automaton.states,
        "shared_transitions": structure.true_positives,
        "removed_transitions": structure.false_negatives,
        "added_transitions": structure.false_positives,
    }
    frame = pl.DataFrame([row], schema=MODEL_COMPARISONS.schema)
    return output.add_rows(MODEL_COMPARISONS, frame)
