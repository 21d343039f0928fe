"""Ingest: speed against Drain3 and pm4py, memory and linearity.

python -m benchmarks.ingest [--large]      --large adds an ingest of 50 million lines
"""

import gzip
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import (
    LOGDIFF,
    ONE_THREAD,
    ResourceUsage,
    get_path_from_environment,
    measure_call,
    measure_command,
    report_result,
)
from logdiff.simulate import simulate

HDFS_COPIES = 80
PAYMENTS_PER_BATCH = 24_000  # About a million lines.
DRAIN_MASKS = (r"blk_-?\d+", r"(\d+\.){3}\d+(:\d+)?", r"(?<![A-Za-z0-9])-?\d+(?![A-Za-z0-9])")


def measure_ingest(logs: Path, *options: str, one_thread: bool = False) -> ResourceUsage:
    """Return the cost of `logdiff ingest` of `logs` into a new store."""
    with TemporaryDirectory() as store:
        arguments = [*LOGDIFF, "ingest", logs, "--store", store, *options]
        return measure_command(arguments, env=ONE_THREAD if one_thread else None)


def run_drain(messages: Sequence[str]) -> None:
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(mask, "*") for mask in DRAIN_MASKS]
    miner = TemplateMiner(config=config)
    for message in messages:
        miner.add_log_message(message)


def compare_with_drain(data: Path, directory: Path) -> None:
    text = gzip.decompress((data / "hdfs/reference.log.gz").read_bytes()).decode()
    messages = [line.partition(": ")[2] for line in text.splitlines()]
    with (log := directory / "hdfs.log").open("w") as stream:
        for copy in range(HDFS_COPIES):
            stream.write(re.sub(r"(blk_-?)", rf"\g<1>{copy + 10}", text))
    lines = HDFS_COPIES * len(messages)
    logdiff_result = (
        lines / measure_ingest(log, "--trace-pattern", r"blk_-?\d+", one_thread=True).cpu_s
    )
    peer_result = len(messages) / measure_call(lambda: run_drain(messages)).cpu_s
    report_result(
        f"{lines:,} raw HDFS lines to the store, lines per CPU second", f"{logdiff_result:,.0f}"
    )
    report_result("Drain3 with three masks, only naming them", f"{peer_result:,.0f}")
    report_result("  ratio", f"{logdiff_result / peer_result:.1f}x", "5x")
    log.unlink()


def compare_with_pm4py(data: Path) -> None:
    for name in ("bpic2012", "road_traffic_fines"):
        path = data / "process-mining" / f"{name}.xes.gz"
        logdiff_result, peer_result = (
            measure_command(
                [sys.executable, "-c", f"import sys, {call}(sys.argv[1])", path], env=ONE_THREAD
            )
            for call in ("logdiff; logdiff.read_traces", "pm4py; pm4py.read_xes")
        )
        report_result(f"XES {name}: logdiff", logdiff_result)
        report_result(f"XES {name}: pm4py", peer_result)
        report_result("  ratio", f"{peer_result.cpu_s / logdiff_result.cpu_s:.1f}x", "2x")


def measure_scaling(directory: Path, millions: Sequence[int]) -> None:
    """Ingest one file of each of `millions` million lines; each million has distinct trace ids."""
    files = simulate(PAYMENTS_PER_BATCH, seed=1).write(directory / "batch")
    batch = b"".join(path.read_bytes() for path in files)
    log, written, previous = directory / "day.pos", 0, None
    for size in millions:
        with log.open("ab") as stream:
            for copy in range(written, size):
                stream.write(batch.replace(b"reference=", b"reference=%d" % copy))
        lines, written, cost = size * batch.count(b"\n"), size, measure_ingest(log)
        report_result(f"Ingest of {lines:,} pos lines", cost, "2,000 MB")
        if previous:
            more = (cost.cpu_s - previous[1].cpu_s) / (lines - previous[0])
            report_result("  CPU for each further line", f"{more * 1e9:,.0f} ns", "level")
        previous = lines, cost


def main() -> None:
    with TemporaryDirectory() as directory:
        if data := get_path_from_environment("LOGDIFF_DATA"):
            compare_with_drain(data, Path(directory))
            compare_with_pm4py(data)
        measure_scaling(Path(directory), (1, 4, 10, 50) if "--large" in sys.argv else (1, 4, 10))


if __name__ == "__main__":
    main()
