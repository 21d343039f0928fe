"""The scores of two models, described in sql/views/model_comparisons.sql."""

import polars as pl

from logdiff.store.table import Table

MEASURES = ("traffic", "language", "structure")
SCORES = ("precision", "recall", "f_measure")

MODEL_COMPARISONS = Table(
    "model_comparisons",
    pl.Schema(
        {"run_id": pl.String(), "equivalent": pl.Boolean()}
        | {f"{measure}_{score}": pl.Float64() for measure in MEASURES for score in SCORES}
        | dict.fromkeys(("language_specificity", "language_bcr"), pl.Float64())
        | dict.fromkeys(("reference_states", "observed_states"), pl.Int64())
        | {f"{kind}_transitions": pl.Int64() for kind in ("shared", "removed", "added")}
    ),
    published=True,
)
