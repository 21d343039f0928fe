"""Findings in order of harm."""

from collections.abc import Iterable

from logdiff.findings.finding import Finding, compute_finding_id
from logdiff.settings.findings import Kind


def rank_findings(findings: Iterable[Finding], alpha: float, *, by_volume: bool) -> list[Finding]:
    """Sort and number `findings`, the raised ones first, and make their ids unique.

    With `by_volume`, raised findings are in order of their traces, whatever their harm.
    """
    ranked, used_ids = sorted(findings, key=lambda finding: _get_sort_key(finding, alpha)), set()
    if by_volume:
        ranked.sort(key=lambda finding: -finding.traces if finding.raised else 1)
    for rank, finding in enumerate(ranked, 1):
        while finding.finding_id in used_ids:
            finding.finding_id = compute_finding_id((finding.finding_id,))
        used_ids.add(finding.finding_id)
        finding.rank = rank
    return ranked


def _get_sort_key(finding: Finding, alpha: float) -> tuple[object, ...]:
    """Errors and critical events come first, then steps, then latency, then wording.

    A new error that is raised on less evidence than `alpha` ranks among the steps.
    """
    is_marginal = finding.raised and finding.severity == "error" and (finding.p_value or 0) > alpha
    if finding.is_harmful and not is_marginal:
        harm = 0
    elif finding.kind == Kind.RENAMED or finding.severity == "debug":
        harm = 3
    else:
        harm = 2 if finding.kind == Kind.SLOWER else 1
    change = abs(finding.rate - finding.reference_rate)
    is_known = not finding.raised and not finding.new_events
    return not finding.raised, harm, is_known, -change, finding.finding_id, finding.summary
