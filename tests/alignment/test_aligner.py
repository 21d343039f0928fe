import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest

from logdiff.alignment import Alignments, Move, SearchStatus, align_variants, replay_variants
from logdiff.automata import Automaton, Specification
from logdiff.automata.concurrency import Concurrency
from logdiff.errors import ModelError
from logdiff.settings.align import Aligner, AlignOptions
from logdiff.traces import Variants
from tests.alignment.reference_implementation import (
    align_text,
    assert_valid,
    build_tree,
    format_moves,
    generate_model,
    generate_variants,
)


def add_concurrency(model, *pairs):
    return replace(model, concurrency=Concurrency(tuple(map(tuple, pairs))))


@pytest.mark.parametrize("aligner", Aligner)
def test_every_aligner_returns_trace_and_accepted_path(aligner):
    rng = np.random.default_rng(5)
    for _ in range(60):
        model, variants = generate_model(rng), generate_variants(rng, 12, 20)
        alignments = align_variants(
            model, variants, AlignOptions(aligner=aligner, depth=rng.integers(1, 6))
        )
        assert (alignments.cost >= align_variants(model, variants).cost).all()
        assert (alignments.conforms == replay_variants(model, variants)).all()
        for variant in range(len(variants)):
            assert_valid(model.automaton, variants[variant], alignments, variant)


@pytest.mark.parametrize("pairs", [(), ("ab", "cd")])
def test_align_does_not_depend_on_threads_or_other_variants(pairs):
    rng = np.random.default_rng(6)
    model = add_concurrency(generate_model(rng, states=30), *pairs)
    variants = generate_variants(rng, 4000, 50)
    one, many = (
        align_variants(model, variants, AlignOptions(threads=n, max_tries=2000)) for n in (1, 5)
    )
    assert {*one.search} == {SearchStatus.FINISHED, SearchStatus.BOUNDED}
    for column in fields(Alignments):
        assert np.array_equal(getattr(one, column.name), getattr(many, column.name))
    for variant in range(0, len(variants), 97):
        assert align_text(model, " ".join(variants[variant]), max_tries=2000) == format_moves(
            one, variant
        )


@pytest.mark.parametrize("pairs", [(), ("ab",)])
def test_align_gives_up_only_deviating_trace_over_limit(pairs):
    loop = Specification(automaton=Automaton.of([(0, "a", 0), (0, "b", 1)], 0, [1]))
    variants = Variants.from_sequences(["a" * 50 + "b", "a" * 50 + "xb", "axxb"])
    alignments = align_variants(
        add_concurrency(loop, *pairs), variants, AlignOptions(max_events=10)
    )
    outcomes = zip(np.diff(variants.offsets), alignments.cost, alignments.search, strict=True)
    assert {*outcomes} == {
        (51, 0, SearchStatus.FINISHED),
        (52, -1, SearchStatus.GIVEN_UP),
        (4, 2, 0),
    }
    assert sorted(np.diff(alignments.offsets)) == [0, 4, 51]


def test_align_without_variants_is_empty():
    assert (
        len(
            align_variants(
                add_concurrency(build_tree({"a b": 1}), "ab"), Variants.from_sequences([])
            )
        )
        == 0
    )


@pytest.mark.parametrize("aligner", Aligner)
def test_align_with_empty_language_raises(aligner):
    model = Specification(automaton=Automaton.of([(0, "a", 1)], 0, []))
    with pytest.raises(ModelError, match="accepts no trace"):
        align_text(model, "a", aligner=aligner)


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("s b a e", "s b a e"),
        ("s b a", "s b a -e"),
        ("b a e", "b -s a e"),
        ("s b x a e", "s b +x a e"),
        ("s b e a e", "s b +e a e"),
        ("t u b a e", "t u b -w a e"),
    ],
)
def test_concurrent_events_keep_logged_order_without_edits(trace, expected):
    assert (
        align_text(add_concurrency(build_tree({"s a b e": 5, "t u b w a e": 5}), "ab"), trace)
        == expected
    )


def test_concurrency_does_not_allow_passing_unpaired_event():
    model = add_concurrency(build_tree({"a w b": 1}), "ab")
    assert align_variants(model, Variants.from_sequences(["bwa"])).cost[0] == 4


def test_moves_with_concurrency_follow_logged_order():
    rng = np.random.default_rng(7)
    for _ in range(40):
        model = add_concurrency(generate_model(rng), "ab", "ac", "de")
        variants = generate_variants(rng, 20, 14)
        alignments = align_variants(model, variants)
        logged = alignments.event[alignments.kind != Move.SKIPPED]
        assert np.array_equal(logged, variants.with_names(alignments.names).events)
        assert (alignments.conforms == replay_variants(model, variants)).all()
        assert alignments.cost.sum() == (alignments.kind != Move.MATCH).sum()


def test_import_loads_only_default_aligner():
    script = "import sys, logdiff.alignment; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "logdiff.alignment.exact" in loaded
    assert not {"logdiff.alignment.greedy", "logdiff.alignment.needleman_wunsch"} & {*loaded}
