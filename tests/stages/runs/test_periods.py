from datetime import date, datetime

import pytest

from logdiff.workflows.periods import Workflow, resolve_run_day
from logdiff.workflows.version_order import compute_version_key


@pytest.mark.parametrize(
    ("requested", "now", "logical_date", "weekly", "expected"),
    [
        pytest.param(None, "03-11T03:00Z", "03-10T03:00Z", False, "03-10", id="scheduled"),
        pytest.param(None, "03-16T05:00Z", "03-09T05:00Z", True, "03-09", id="scheduled weekly"),
        pytest.param(None, "06-01T09:00Z", "03-10T00:00Z", False, "03-10", id="manual, dated"),
        pytest.param(None, "03-11T09:00Z", None, False, "03-10", id="manual, undated"),
        pytest.param(None, "03-11T09:00Z", "03-11T08:59Z", False, "03-10", id="button"),
        pytest.param(None, "03-11T09:00Z", "03-11T09:00Z", True, "03-08", id="button, weekly"),
        pytest.param(None, "03-15T23:00Z", None, True, "03-08", id="on a Sunday"),
        pytest.param(None, "03-11T01:00+09:00", None, False, "03-09", id="east of UTC"),
        pytest.param("03-11", "03-11T09:00Z", "03-01T00:00Z", False, "03-11", id="asked for"),
    ],
)
def test_resolve_run_day_for_each_trigger_returns_expected_day(
    requested, now, logical_date, weekly, expected
):
    picked = resolve_run_day(
        requested and date.fromisoformat(f"2026-{requested}"),
        datetime.fromisoformat(f"2026-{now}"),
        logical_date and datetime.fromisoformat(f"2026-{logical_date}"),
        weekly=weekly,
    )
    assert str(picked) == f"2026-{expected}"


def test_merchants_batch_id_is_equal_for_all_days_of_week():
    batches = {Workflow.MERCHANTS.get_batch_id(date(2026, 3, day)) for day in range(9, 16)}
    assert batches == {"merchants-2026-03-15"}


def test_version_key_sorts_releases_in_version_order():
    ordered = [
        *("4.9", "4.9.0", "4.9.0-hotfix", "4.9.1", "4.10.0-dev", "4.10.0a1", "4.10.0-beta.2"),
        *("4.10.0-RC2", "4.10.0-rc10", "4.10.0", "v4.11", "10.0", "2026.03.02", "9" * 5000),
    ]
    assert sorted(sorted(ordered), key=compute_version_key) == ordered
