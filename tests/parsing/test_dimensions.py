import json

import pytest

from logdiff.errors import ConfigError
from logdiff.settings import load_settings
from tests.parsing.logs import build_csv, get_column, read_source, write_file

TENANT_TABLE = build_csv("t1,start,acme,7", "t2,start,zeta,7", header="id,event,Tenant,merchant_id")


def test_dimension_column_replaces_detected_column(tmp_path):
    reading = read_source(
        write_file(tmp_path, "a.csv", TENANT_TABLE), dimensions={"merchant": "tenant"}
    )
    assert get_column(reading, "merchant") == {"t1": "acme", "t2": "zeta"}
    assert get_column(reading, "attributes") == {"t1": None, "t2": None}
    assert reading.notes == []


def test_dimension_names_directory_key_and_header_group(tmp_path):
    log = "2026-03-02 10:00:00 Build 42\n2026-03-02 10:00:01 req-1 Order received\n"
    reading = read_source(
        write_file(tmp_path, "tenant=acme/a.log", log),
        trace_pattern=r"req-\d",
        headers=[r"^Build (?P<build>\d+)"],
        dimensions=["merchant=tenant", "release=build"],
    )
    assert reading.traces.table.select("merchant", "release").rows() == [("acme", "42")]


def test_dimension_without_column_is_noted(tmp_path):
    reading = read_source(
        write_file(tmp_path, "a.csv", TENANT_TABLE), dimensions={"release": "build"}
    )
    assert "there is no column 'build' for the dimension release" in reading.notes[0]


def test_dimension_option_adds_to_dimensions_section(cli, tmp_path):
    write_file(tmp_path, "logdiff.toml", '[dimensions]\nmerchant = "id"\nrelease = "merchant_id"\n')
    write_file(tmp_path, "a.csv", TENANT_TABLE)
    output = cli("traces", "a.csv", "--dimension", "merchant=tenant", "--json").stdout
    rows = map(json.loads, output.splitlines())
    assert [(row["merchant"], row["release"]) for row in rows] == [("acme", "7"), ("zeta", "7")]


@pytest.mark.parametrize("key", ["dimensions", "input.dimensions"])
def test_dimension_without_equals_sign_is_refused(key):
    with pytest.raises(ConfigError, match="dimensions: 'tenant' needs a name and a column"):
        load_settings(None, {key: ["tenant"]})
