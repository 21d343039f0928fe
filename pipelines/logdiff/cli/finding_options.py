"""The options that decide which findings are raised."""

from logdiff.cli.options import SettingOverride

FINDINGS = (
    SettingOverride(
        "--critical",
        "findings.critical",
        "Raise even one deviation at events that match PATTERN; * is a wildcard. Repeatable.",
        list[str],
        "PATTERN",
    ),
    SettingOverride(
        "--ignore-kind",
        "findings.ignore_kinds",
        "Never raise findings of KIND, such as slower or renamed. Repeatable.",
        list[str],
        "KIND",
    ),
)
