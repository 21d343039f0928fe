"""The tables that a run writes. Their columns are described in the views of sql/views."""

import polars as pl

from logdiff.store.table import Table
from logdiff.store.tables.ingested import STORED_TRACE, VARIANTS

_TEXT, _COUNT, _SHARE = pl.String(), pl.Int64(), pl.Float64()
_TEXTS = pl.List(_TEXT)

# A batch is what one workflow publishes at once: one diff, a day's releases, a week's merchants.
# Its partition here is `batch_id`, and replacing that partition is what publishes it.
RUNS = Table(
    "runs",
    pl.Schema(
        {
            "run_id": _TEXT,
            "batch_id": _TEXT,
            "publication": _TEXT,  # The partition of the published tables that holds its rows.
            "workflow": _TEXT,  # diff, releases, merchants or coverage.
            "day": pl.Date(),
            "subject": _TEXT,  # The release or merchant that is judged.
            "reference": _TEXT,  # What the two sides were, in words.
            "observed": _TEXT,
            "verdict": _TEXT,
            "reason": _TEXT,
            "raised_findings": _COUNT,
            "reference_traces": _COUNT,
            "observed_traces": _COUNT,
            "deviating_traces": _COUNT,
            "unaligned_traces": _COUNT,  # Given up at a limit.
            "unfinished_traces": _COUNT,  # Open, incomplete or damaged; not in observed_traces.
            "excluded_traces": _COUNT,
            "false_alarm_rate": _SHARE,
            "min_detectable_rate": _SHARE,
            # Why it is `unknown` if all of its findings are accepted, or if it has none.
            "inconclusive_reason": _TEXT,
            "model_states": _COUNT,
            "model": _TEXT,  # The specification's JSON file, relative to the store.
            "notes": _TEXTS,  # Data quality and other caveats, a sentence each.
            "finished_at": pl.Datetime("us", "UTC"),
        }
    ),
    summary="publication",
)

# The complete observed traces of each run.
RUN_TRACES = Table(
    "run_traces",
    pl.Schema(
        {"run_id": _TEXT}
        | {
            name: STORED_TRACE[name]
            for name in (
                *("trace_id", "variant_id", "day", "merchant", "release", "outcome"),
                *("attributes", "file", "line"),
            )
        }
    ),
    published=True,
)

RUN_VARIANTS = Table("run_variants", VARIANTS.schema, published=True)

# One row per run and observed variant. `moves` is null where the variant conforms.
VARIANT_ALIGNMENTS = Table(
    "variant_alignments",
    pl.Schema(
        {
            "run_id": _TEXT,
            "variant_id": pl.Int64(),
            "traces": _COUNT,
            "example_trace_id": _TEXT,
            "cost": pl.Int32(),  # Null if given up.
            "search": _TEXT,  # finished, bounded or given_up.
            "log_likelihood": _SHARE,
            "moves": pl.List(pl.Struct({"kind": _TEXT, "event": _TEXT})),
        }
    ),
    published=True,
)

FINDINGS = Table(
    "findings",
    pl.Schema(
        {
            "run_id": _TEXT,
            "finding_id": _TEXT,
            "rank": _COUNT,
            "kind": _TEXT,
            "severity": _TEXT,
            "service": _TEXT,
            "entry_point": _TEXT,
            "first_seen_at": pl.Datetime("us", "UTC"),
            "summary": _TEXT,
            "events": _TEXTS,
            "new_events": _TEXTS,  # Those of them that the reference never logs.
            "traces": _COUNT,
            "rate": _SHARE,
            "rate_low": _SHARE,
            "rate_high": _SHARE,
            "reference_rate": _SHARE,
            "reference_rate_low": _SHARE,
            "reference_rate_high": _SHARE,
            "p_value": _SHARE,
            "raised": pl.Boolean(),
            "status": _TEXT,  # new, ongoing, resolved, regressed, accepted, ignored or chance.
            "accepted_reason": _TEXT,
            "after_event": _TEXT,  # The last event before it; null at the start of a trace.
            "expected": pl.List(pl.Struct({"event": _TEXT, "share": _SHARE})),
            "concentration": pl.List(
                pl.Struct(
                    {"attribute": _TEXT, "value": _TEXT, "share": _SHARE, "overall_share": _SHARE}
                )
            ),
            "outcomes": pl.List(
                pl.Struct({"outcome": _TEXT, "share": _SHARE, "reference_share": _SHARE})
            ),
            "evidence": _TEXTS,  # Other signs of the same cause, a sentence each.
            "observed_ms": _SHARE,
            "reference_ms": _SHARE,
            # A reference trace that shows what was expected, where no alignment does.
            "reference_path": _TEXTS,
            "examples": pl.List(
                pl.Struct({"trace_id": _TEXT, "file": _TEXT, "line": _COUNT, "text": _TEXT})
            ),
        }
    ),
    published=True,
)

FINDING_TRACES = Table(
    "finding_traces",
    pl.Schema({"run_id": _TEXT, "finding_id": _TEXT, "trace_id": _TEXT}),
    published=True,
)
