"""A fleet of payment terminals, with planted changes whose truth is recorded.

    reference = simulate(17_300, seed=1).traces                  # Traces, in memory
    tests = simulate(17_300, environment="test").traces          # the mix of automated tests
    fleet = simulate(20_000, seed=2, changes=[Change("skipped_pin", 0.01), Change("slow_host")])
    fleet.traces                                                 # with gaps_ms and attributes
    fleet.truth[0].events, fleet.truth[0].trace_ids              # what each change affected
    fleet.write("logs")                                          # logs/merchant=NAME/*.pos

`simulate` also takes `merchants`, `releases`, `first_day`, `days`, `dropped_lines` and `variation`.
A merchant's features and mix depend on its name, so seeds sample one distribution. A `Change`
can be limited to a release, a merchant or some days; `CHANGES` lists the kinds. `RULES` are
temporal rules that every unchanged payment obeys.
"""

from logdiff.simulate.changes import CHANGES, Change, Truth
from logdiff.simulate.fleet import generate_merchant_names, simulate
from logdiff.simulate.rules import RULES, TrueRule
from logdiff.simulate.simulation import Simulation

__all__ = [
    "CHANGES",
    "RULES",
    "Change",
    "Simulation",
    "TrueRule",
    "Truth",
    "generate_merchant_names",
    "simulate",
]
