"""Acceptances name findings by id, so a change keeps the id that release 0.1.0 gave it."""

import pytest

from tests.findings.order_process import generate_orders, list_raised
from tests.findings.test_detection import CHANGES, get_baseline, get_reference

RATES = {"refused": 0.15, "gift": 0, "retry": 0.5, "slow": {"answer": 2}}
RELEASED_IDS = {
    "skipped block": "ba191f2fd6",
    "skipped event": "6d280394a2",
    "skipped first event": "e7dc52d59e",
    "cut short": "9d39fb1c28",
    "new path": "ab64f95f81",
    "new loop": "df586a05f2",
    "new line": "d628f90ec4",
    "logged twice": "27d48d4a77",
    "known event elsewhere": "5a3c663dc2",
    "rename": "6a5696554b",
    "rename of an alternative": "273269dc1b",
    "rename of the outcome": "550dc3bd15",
    "rename in a loop": "0d7e5c2800",
    "replaced block": "7790025d06",
    "swap": "60fbc735ee",
    "far move": "d2974faa1c",
    "refused": "552b0c1c4b",
    "gift": "60d2880cff",
    "retry": "e8f5772984",
    "slow": "a04a115147",
}


@pytest.mark.parametrize("name", RELEASED_IDS)
def test_change_has_its_released_id(name):
    if name in RATES:
        observed = generate_orders(1500, 1, **{name: RATES[name]})
    else:
        observed = generate_orders(1500, 1, (0.1, CHANGES[name][0]))
    (finding,) = list_raised(get_reference(), observed, baseline=get_baseline())
    assert finding["finding_id"] == RELEASED_IDS[name]
