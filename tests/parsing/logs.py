"""Small logs for the tests of ingest."""

from logdiff.parsing import read_traces
from logdiff.settings import Settings


def build_settings(naming=None, **options):
    return Settings.model_validate({"input": options, "naming": naming or {}})


def read_source(source, naming=None, **options):
    """A reading, whose accounting must add up."""
    (reading,) = read_traces([source], build_settings(naming, **options))
    counts = vars(reading.accounting)
    assert min(counts.values()) >= 0
    assert 2 * counts["read"] == sum(counts.values())
    return reading


def write_file(directory, name, content):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def get_column(reading, name):
    return dict(reading.to_polars().select("trace_id", name).iter_rows())


def get_events(reading):
    return get_column(reading, "events")


def get_rejections(reading):
    return dict(reading.rejected.select("line", "cause").iter_rows())


def build_pos_log(*messages, at=20260302100000):
    """A terminal's log with a message each second; `>ID` starts and `<Outcome` ends a payment."""
    spelled = {">": "Starting TX/tender_reference={}/amt=1", "<": "Final status : {}"}
    return "".join(
        f"{at + second}\t{spelled[text[0]].format(text[1:]) if text[0] in spelled else text}\n"
        for second, text in enumerate(messages)
    )


def build_csv(*rows, header="trace_id,timestamp,event"):
    return "".join(f"{row}\n" for row in (header, *rows))
