import logdiff
from tests.report.stores import build_event_table

PAID = build_event_table(
    (30, ["start", "approved"], {"merchant": "acme", "timestamp": "2026-03-02"})
)


def test_a_cost_for_no_event_is_noted_even_where_a_workflow_passes(tmp_path):
    later = build_event_table(
        (30, ["start", "approved"], {"merchant": "b", "timestamp": "2026-03-03"})
    )
    config = logdiff.Settings(
        store=str(tmp_path), align={"added_costs": {"start": 2}, "skipped_costs": {"aproved": 2}}
    )
    logdiff.ingest(PAID, environment="test", config=config)
    logdiff.ingest(later, environment="live", config=config)
    text = repr(logdiff.run("coverage", "2026-03-03", config=config))
    assert text.startswith("PASS")
    assert "skipped_costs names “aproved”, which is no event here. Did you mean “approved”?" in text
    assert "added_costs" not in text


def test_a_hand_written_model_is_not_said_to_lack_merchants(tmp_path):
    model = tmp_path / "paid.dot"
    model.write_text("digraph { a -> b [label=start]; b -> c [label=approved] }")
    text = repr(logdiff.diff(model, PAID, store=tmp_path / "store"))
    assert text.startswith("PASS")
    assert "lacks the merchant" not in text
