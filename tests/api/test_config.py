import pytest

import logdiff
from logdiff.api.config import INPUT_SECTIONS, resolve_settings
from logdiff.errors import ConfigError
from logdiff.settings import Settings
from logdiff.store import Store
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, get_day


@pytest.mark.parametrize(
    ("function", "arguments", "keyword"),
    [
        ("diff", ["a", "b"], "mutants"),
        ("learn", ["a"], "critical"),
        ("mine", ["a"], "aligner"),
        ("evaluate", ["a"], "extra_states"),
        ("compare", ["a", "b"], "confidence"),
        ("run", ["releases"], "format"),
        ("ingest", ["a"], "score"),
        ("read_traces", ["a"], "alpha"),
        ("distances", ["a", "b"], "score"),
    ],
)
def test_api_function_with_keyword_of_unused_section_raises(function, arguments, keyword):
    with pytest.raises(ConfigError, match=f"unknown option {keyword}") as error:
        getattr(logdiff, function)(*arguments, **{keyword: 3})
    assert not error.value.retryable


def test_resolve_settings_with_misspelled_keyword_suggests_name():
    with pytest.raises(ConfigError, match="did you mean format"):
        resolve_settings(None, None, {"fromat": "csv"}, INPUT_SECTIONS)


def test_settings_with_duration_survive_json_round_trip():
    settings = resolve_settings(Settings(), None, {"idle_gap": "1.5d"}, INPUT_SECTIONS)
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


def test_run_with_critical_keyword_raises_single_deviation(tmp_path):
    events = ("start", "pin", "end")
    add_traces(
        Store(tmp_path),
        build_uniform_traces(0, 100, events),
        build_uniform_traces(1, 100, events),
        build_uniform_traces(1, 1),
    )
    verdicts = [
        logdiff.run("releases", get_day(1), store=tmp_path, critical=patterns).verdict
        for patterns in ([], ["pin"])
    ]
    assert verdicts == ["pass", "fail"]
