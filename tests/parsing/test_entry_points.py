import json

import polars as pl
import pytest

from tests.parsing.logs import build_csv, build_pos_log, get_column, read_source, write_file


def read_messages(*messages, **columns):
    rows = pl.DataFrame({"message": messages} | columns).with_columns(trace_id=pl.lit("t1"))
    trace = read_source(rows).traces.table.row(0, named=True)
    return json.loads(trace["attributes"] or "{}"), trace["outcome"]


@pytest.mark.parametrize(
    ("messages", "route", "outcome"),
    [
        (
            ["Started GET /orders/17", "Called POST /tax status=503", "Completed 200 OK"],
            "GET /orders/<*>",
            "200",
        ),
        (
            ["Cart read", "Called POST /tax status=200", '"POST /checkout HTTP/1.1" 500'],
            "POST /checkout",
            "500",
        ),
        (["Started GET /orders", "Called POST /tax status=503"], "GET /orders", "error"),
        (["Job started", "WARN Retrying", "Job done"], None, "warning"),
        (["DEBUG Job started"], None, "info"),
    ],
)
def test_outcome_is_entry_point_status_else_worst_severity(messages, route, outcome):
    attributes, actual_outcome = read_messages(*messages)
    assert (attributes.get("route"), actual_outcome) == (route, outcome)


def test_route_and_service_attributes_come_from_columns():
    columns = {"method": ["GET"], "path": ["/users/7"], "status": ["404"], "app": ["shop"]}
    attributes, outcome = read_messages("Request finished", **columns)
    assert (attributes["route"], attributes["service"], outcome) == (
        "GET /users/<*>",
        "shop",
        "404",
    )


def test_outcome_is_not_implied_in_log_that_names_outcomes(tmp_path):
    assert read_messages("ERROR Card blocked", outcome=["declined"])[1] == "declined"
    log = build_pos_log(">A1", "<Approved", ">B2", "ERROR Card blocked")
    assert get_column(read_source(write_file(tmp_path, "a.log", log)), "outcome") == {
        "A1": "Approved",
        "B2": None,
    }


def test_outcome_is_not_implied_in_event_table(tmp_path):
    path = write_file(tmp_path, "a.csv", build_csv("t1,Send fine", header="id,event"))
    assert get_column(read_source(path), "outcome") == {"t1": None}
