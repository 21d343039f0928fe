from functools import partial

import pytest

from logdiff.alignment import replay_variants
from logdiff.learning import learn_specification
from logdiff.learning.baseline import learn_with_same_settings
from logdiff.settings.learn import LearnOptions
from logdiff.simulate import simulate
from logdiff.testgen.scenarios import choose_scenarios
from logdiff.traces import Variants

relearn = partial(learn_specification, options=LearnOptions())


def select_scenarios(tests, live, max_count=10):
    model = relearn(tests)
    quickly = partial(learn_with_same_settings, model)
    return choose_scenarios(model, tests, live, max_count, learn=relearn, learn_quickly=quickly)


def build_flows(**counts):
    return Variants.from_sequences(
        list(flow) for flow, count in counts.items() for _ in range(count)
    )


def count_covered(tests, added, live):
    traces = [tests[v] for v in range(len(tests)) for _ in range(tests.counts[v])]
    return live.counts[
        replay_variants(relearn(Variants.from_sequences([*traces, *added])), live)
    ].sum()


def test_choose_scenarios_gives_one_per_gap_largest_first():
    tests, live = build_flows(abcd=50), build_flows(abcd=100, abxcd=7, acd=20, abc=3)
    scenarios = [
        ("".join(live[s.variant]), s.gain, s.untested_step) for s in select_scenarios(tests, live)
    ]
    assert scenarios == [("acd", 20, 1), ("abxcd", 7, 2), ("abc", 3, 3)]
    assert [s.gain for s in select_scenarios(tests, live, 2)] == [20, 7]
    assert select_scenarios(tests, live, 0) == select_scenarios(tests, tests) == []


@pytest.mark.parametrize("tested", [15, 300])
def test_scenario_gains_sum_to_relearned_coverage(tested):
    tests = simulate(tested, environment="test").traces.complete().variants
    live = simulate(1500).traces.complete().variants
    scenarios = select_scenarios(tests, live, 5)
    gains, added = [s.gain for s in scenarios], [live[s.variant] for s in scenarios]
    before = count_covered(tests, [], live)
    assert count_covered(tests, added, live) == before + sum(gains)
    assert min(gains) > 0
    # It covers more than the baseline: the most frequent uncovered flows.
    uncovered = (~replay_variants(relearn(tests), live) * live.counts).argsort(kind="stable")[-5:]
    assert before + sum(gains) > count_covered(tests, [live[v] for v in uncovered], live)
