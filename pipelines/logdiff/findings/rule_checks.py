"""What became of each rule in a run. sql/views/rule_checks.sql describes the fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.space import FeatureSpace
from logdiff.findings.changes import AttributedChange
from logdiff.findings.finding import Finding
from logdiff.findings.stratification import CountTable
from logdiff.formatting import quote_name
from logdiff.settings.findings import Kind


@dataclass(frozen=True, kw_only=True)
class RuleCheck:
    rule: str
    origin: str
    sentence: str
    events: list[str]
    traces: int
    violations: int
    reference_traces: int
    reference_violations: int
    p_value: float | None
    status: str
    finding_id: str | None


def check_rules(
    space: FeatureSpace,
    table: CountTable,
    p_values: Mapping[int, float],
    findings: Mapping[AttributedChange, Finding],
) -> list[RuleCheck]:
    """Return a row for each rule. A rename's finding gains the written rules that name it."""
    indices = np.arange(len(space.rules))
    feature_ids = encode_features(FeatureKind.RULE, indices)
    violations = table.sum_hits(feature_ids).tolist()
    traces = table.sum_hits(encode_features(FeatureKind.RULE_APPLIES, indices)).tolist()
    owners = {
        member.feature.first: (finding, "raised" if member is change.candidate else "explained")
        for change, finding in findings.items()
        for member in change.members
        if member.feature.kind == FeatureKind.RULE
    }
    renames = {f.events[0]: f for f in findings.values() if f.raised and f.kind == Kind.RENAMED}
    checks = []
    for index, rule in enumerate(space.rules):
        is_written = index < space.written_rule_count
        status = "chance" if violations[index][1] else "held" if traces[index][1] else "unused"
        finding, status = owners.get(index, (None, status))
        rename = next((renames[name] for name in rule.events if name in renames), None)
        if rename is not None and is_written:
            rename.evidence.insert(0, f"The required rule {rule.text} names the old event.")
        if rename is not None and finding is None:
            finding, status = rename, "explained"
        checks.append(
            RuleCheck(
                rule=rule.text,
                origin="written" if is_written else "mined",
                sentence=rule.sentence,
                events=list(rule.events),
                traces=traces[index][1],
                violations=violations[index][1],
                reference_traces=traces[index][0],
                reference_violations=violations[index][0],
                p_value=None if is_written else p_values.get(int(feature_ids[index])),
                status=status,
                finding_id=finding.finding_id if finding else None,
            )
        )
    return checks


def list_rule_notes(space: FeatureSpace) -> list[str]:
    """Point out the written rules that cannot be violated by these logs."""
    notes = []
    for rule in space.rules[: space.written_rule_count]:
        from logdiff.rules.rule import requires_timestamps

        for name in (name for name in rule.events if name not in space.names):
            matches = get_close_matches(name, space.names, n=1)
            notes.append(
                f"The required rule {rule.text} names {quote_name(name)}, which neither side logs"
                + (f"; did you mean {quote_name(matches[0])}?" if matches else ".")
            )
        if requires_timestamps(rule) and not space.observed_counts.totals["timed_traces"].item():
            notes.append(f"The traces have no times for the required rule {rule.text}.")
    return notes
