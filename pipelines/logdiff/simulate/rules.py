"""Temporal rules that every unchanged payment obeys, in the live mix and in the test mix."""

from dataclasses import dataclass

from logdiff.simulate.messages import get_event_name
from logdiff.simulate.terminals import MAX_LATENCY_FACTOR


@dataclass(frozen=True)
class TrueRule:
    """A rule of the template `response` or `alternating` between two events, with a deadline."""

    template: str
    events: tuple[str, str]
    within_ms: float


def _build_rule(template: str, first: str, second: str, median_ms: float) -> TrueRule:
    """Build a rule; `median_ms` sums the steps of the slowest path from `first` to `second`."""
    return TrueRule(
        template, (get_event_name(first), get_event_name(second)), median_ms * MAX_LATENCY_FACTOR
    )


# A subset: the flow implies many more.
RULES = (
    _build_rule("alternating", "Starting EMV", "EMV started", 60),
    _build_rule("alternating", "EMV started", "Transaction initialized", 48),
    _build_rule("alternating", "Opening connection to host", "TLS handshake done in {ms} ms", 190),
    _build_rule("alternating", "No answer from host", "Retrying request, attempt {small}", 250),
    _build_rule("alternating", "Asking to remove card", "Card removed", 4500),
    _build_rule("alternating", "Printer is out of paper", "Paper replaced", 9000),
    _build_rule("alternating", "Collecting diagnostics", "Fault report queued id={number}", 2540),
    _build_rule("response", "Authorizing online", "Authorization request sent bytes={number}", 235),
    _build_rule("response", "PIN digits entered", "PIN entry confirmed", 3750),
    _build_rule("response", "Asking to swipe again", "Card swiped", 2400),
    _build_rule("response", "Asking to present card again", "Tap detected", 1800),
    _build_rule("response", "PIN check step succeeded", "verify_card_holder succeeded", 40),
    _build_rule("response", "Issuer refused the payment", "Final status : Declined", 15000),
    _build_rule(
        "response", "Request received from cash register", "Result sent to cash register", 1e5
    ),
)
