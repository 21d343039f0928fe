"""The options of commands that align."""

from logdiff.cli.options import SettingOverride

THREADS = SettingOverride(
    "--threads",
    "align.threads",
    "Number of alignment threads. [default: one per processor]",
    int,
    "N",
)
ALIGN: tuple[SettingOverride, ...] = (
    SettingOverride(
        "--aligner",
        "align.aligner",
        "Alignment algorithm: exact, greedy, best-first or scored. [default: exact]",
        metavar="NAME",
    ),
    THREADS,
)
