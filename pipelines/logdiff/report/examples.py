"""A finding's example: its alignment, the automaton around it, and a logged message."""

from logdiff.automata import Specification
from logdiff.report.batch import JsonObject, PublishedBatch
from logdiff.report.model_graph import build_context_graph
from logdiff.report.path_encoding import PathEncoder
from logdiff.store.records import FindingRecord

_ALIGNED_KINDS = ("added", "skipped", "renamed", "moved", "replaced")


def build_example(
    finding: FindingRecord,
    path: JsonObject | None,
    specification: Specification | None,
    coder: PathEncoder,
) -> JsonObject:
    """Build the example of `finding` from `path`, or from its reference path if that is None."""
    if path is not None:
        kinds, events = path["kinds"], path["events"]
    elif events := list(finding.reference_path):
        kinds = ["match"] * len(events)
    else:
        return {}
    focus = _select_focus_events(finding, kinds, events)
    example: JsonObject = {
        "moves": coder.encode(kinds, events, focus),
        "focus": [coder.encode_event(event) for event in focus],
        "observed": path is not None,
    }
    if specification is not None:
        example["around"] = build_context_graph(
            specification, kinds, events, focus, coder.encode_event
        )
    return example


def _select_focus_events(finding: FindingRecord, kinds: list[str], events: list[str]) -> list[str]:
    """Return the `events` that show `finding`, whose change may align differently in this trace."""
    finding_events = [event for event in finding.events if event in events]
    # The preceding event only locates the finding.
    changed_events = [event for event in finding_events if event != finding.after_event]
    differences = (event for kind, event in zip(kinds, events, strict=True) if kind != "match")
    aligned_differences = list(dict.fromkeys(differences)) if finding.kind in _ALIGNED_KINDS else []
    return changed_events or aligned_differences or finding_events


class ExampleMessages:
    """Maps the masked text of a finding's example to a logged message with the same template."""

    def __init__(self, batch: PublishedBatch, findings: list[FindingRecord]) -> None:
        examples = [finding.examples[0] for finding in findings if finding.examples]
        self._by_merchant = batch.workflow == "merchants"
        self._messages: dict[tuple[str | None, str | None], str] = {}
        if examples:
            names = [example.text for example in examples]
            files = [example.file for example in examples]
            for row in batch.fetch_rows("messages", names=names, files=files):
                self._messages.setdefault(
                    self._build_key(row["name"], row["merchant"]), row["message"]
                )

    def get_message(self, finding: FindingRecord, subject: str | None) -> str | None:
        examples = finding.examples
        return self._messages.get(self._build_key(examples[0].text, subject)) if examples else None

    def _build_key(self, name: str | None, merchant: str | None) -> tuple[str | None, str | None]:
        # A merchant's page may be sent to that merchant, so it holds no other's message.
        return name, merchant if self._by_merchant else None
