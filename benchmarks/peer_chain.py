"""Raw pos logs to grouped differences with the peers: Drain3, FlexFringe and Ebi.

Run as `python -m benchmarks.peer_chain FLEXFRINGE REFERENCE OBSERVED`. It takes the shortcuts that
a competent user would: it learns from a sample that FlexFringe has the memory for, replays before
it aligns, and aligns each distinct trace once. It stores nothing and writes no report.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import ebi
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

from benchmarks.peers import FLEXFRINGE, Trace, format_ebi_log, parse_ebi_alignments

MAX_TRAINING_TRACES = 17_300


def read_traces(directory: Path, miner: TemplateMiner) -> list[Trace]:
    traces, events = [], []
    for path in sorted(directory.rglob("*.pos")):
        with path.open() as lines:
            for line in lines:
                message = line.partition("\t")[2]
                events.append(str(miner.add_log_message(message)["cluster_id"]))
                if message.startswith("Final status"):
                    traces.append(tuple(events))
                    events = []
    return traces


def learn_model(binary: str, traces: list[Trace]) -> dict:
    sample = random.Random(0).sample(traces, min(len(traces), MAX_TRAINING_TRACES))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "traces.dat")
        body = "".join(f"1 {len(trace)} {' '.join(trace)}\n" for trace in sample)
        path.write_text(f"{len(sample)} {len({e for trace in sample for e in trace})}\n{body}")
        subprocess.run([binary, *FLEXFRINGE.split(), path], cwd=directory, check=True)
        model = json.loads(Path(f"{path}.ff.final.json").read_text())
    state_indices = {int(node["id"]): index for index, node in enumerate(model["nodes"])}
    steps = {
        (state_indices[int(e["source"])], e["name"]): state_indices[int(e["target"])]
        for e in model["edges"]
    }
    initial = state_indices[min(state_indices)]
    final = {replay_trace(steps, initial, trace) for trace in set(sample)} - {None}
    return {"steps": steps, "initial": initial, "final": final}


def replay_trace(steps: dict, state: int | None, trace: Trace) -> int | None:
    for event in trace:
        state = steps.get((state, event))
    return state


def main() -> None:
    binary, reference, observed = sys.argv[1:]
    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(r"\d+", "N")]
    config.drain_sim_th = 0.95  # At its default, `Approved` and `Declined` become one event.
    miner = TemplateMiner(config=config)
    model = learn_model(binary, read_traces(Path(reference), miner))
    variants = Counter(read_traces(Path(observed), miner))
    deviating = [
        v
        for v in variants
        if replay_trace(model["steps"], model["initial"], v) not in model["final"]
    ]
    automaton = {
        "initialState": model["initial"],
        "finalStates": sorted(model["final"]),
        "transitions": [{"from": a, "to": b, "label": e} for (a, e), b in model["steps"].items()],
    }
    output = ebi.conformance_non_stochastic_set_alignments(
        format_ebi_log(deviating), json.dumps(automaton)
    )
    groups = Counter()
    for trace, differences in parse_ebi_alignments(output).items():
        groups[differences] += variants[trace]
    print(f"{len(groups)} groups of differences in {groups.total()} traces")


if __name__ == "__main__":
    main()
