import pytest

from logdiff.api.model_sources import load_model_pair
from logdiff.automata import Automaton, Mealy
from logdiff.errors import LogdiffError, ModelError
from logdiff.model_files import (
    is_model_file,
    read_mealy,
    read_model,
    read_specification,
    write_model,
)

MODEL = Automaton.of([(0, "a", 1)], 0, [1])
SLASHED = 'digraph { p -> q [label="pay/card"] }'


def write_file(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "log",
    [
        '{"trace_id": 1, "event": "a"}\n{"trace_id": 1, "event": "b"}\n',
        '[{"trace_id": 1, "message": "{\\"format\\": \\"logdiff-model\\"}"}]',
        '{"types": ["x"], "event": "a"}',
        "",
    ],
)
def test_is_model_file_for_json_log_is_false(tmp_path, log):
    assert not is_model_file(write_file(tmp_path / "log.json", log))


def test_is_model_file_for_directory_or_glob_is_false(tmp_path):
    for name in ("m.json", "m.DOT", "m.aut", "m.mcrl2"):
        write_model(MODEL, tmp_path / "new" / name)
        assert is_model_file(tmp_path / "new" / name)
    write_model(MODEL, tmp_path / "f.json", flexfringe=True)
    assert is_model_file(tmp_path / "f.json")
    (tmp_path / "logs.dot").mkdir()
    assert not any(map(is_model_file, (tmp_path / "logs.dot", tmp_path / "*.json", "a.csv")))


def test_read_specification_determinizes_and_keeps_labels(tmp_path):
    choice = "digraph { p -> q [label=a] p -> r [label=a] r -> s [label=b] }"
    specification = read_specification(write_file(tmp_path / "m.dot", choice))
    assert list(specification.automaton.iter_triples()) == [(0, "a", 1), (1, "b", 2)]
    assert specification.hand_written
    assert read_specification(write_file(tmp_path / "m.dot", SLASHED)).automaton.names == (
        "pay/card",
    )


def test_label_with_slash_is_read_like_other_model(tmp_path):
    path = write_file(tmp_path / "m.dot", SLASHED)
    assert load_model_pair(path, Automaton.of([(0, "pay/card", 1)], 0))[0].names == ("pay/card",)
    assert isinstance(load_model_pair(Automaton.of([(0, "pay / card", 1)], 0), path)[1], Mealy)


def test_read_model_with_windows_encoding_succeeds(tmp_path, cases):
    text = (cases / "runaway-trace/model.dot").read_text()
    path = write_file(tmp_path / "m.dot", "\ufeff" + text.replace("\n", "\r\n"))
    assert read_model(path).names == ("approved", "host_request", "start")


def test_read_model_without_model_content_raises(tmp_path):
    with pytest.raises(ModelError, match=r"m\.dot: No such file"):
        read_model(tmp_path / "m.dot")
    with pytest.raises(ModelError, match="is empty"):
        read_model(write_file(tmp_path / "m.dot", "\n"))
    with pytest.raises(ModelError, match="line 2: not UTF-8"):
        read_model(write_file(tmp_path / "m.dot", "digraph {\né}".encode("cp1252")))
    choice = 'digraph {\np -> q [label="a/x"]\np -> q [label="a/y"] }'
    with pytest.raises(ModelError, match="line 3: state 'p' has a second transition on 'a'"):
        read_mealy(write_file(tmp_path / "m.dot", choice))


def test_write_model_on_failure_leaves_no_file(tmp_path):
    with pytest.raises(ModelError, match=r"must end in one of \.json"):
        write_model(MODEL, tmp_path / "m.png")
    (tmp_path / "m.json").mkdir()
    with pytest.raises(LogdiffError, match="cannot be written"):
        write_model(MODEL, tmp_path / "m.json")
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]
