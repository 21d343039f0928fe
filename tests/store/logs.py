"""Small logs in which release 2.0 skips a step, and one merchant logs an event of its own."""

from tests.stages.runs.store_builders import get_day

FLOWS = {
    "1.0": [("start", "pin", "end")] * 4,
    "2.0": [("start", "pin", "end"), ("start", "end")] * 2,
}


def write_day(directory, offset, release, merchants=("north", "south"), extra=None):
    directory.mkdir(parents=True, exist_ok=True)
    for merchant in merchants:
        flows = FLOWS[release] * 8 + [("start", extra, "pin", "end")] * (20 if extra else 0)
        lines = [
            f"{merchant}-{offset}-{n},{get_day(offset)}T12:{n:02}:0{step}Z,{event},{merchant},{release}"
            for n, flow in enumerate(flows)
            for step, event in enumerate(flow)
        ]
        invalid_line = f"{merchant}-broken,never,start,{merchant},{release}"
        text = "\n".join(["trace_id,timestamp,event,merchant,release", *lines, invalid_line, ""])
        (directory / f"{merchant}-{get_day(offset)}.csv").write_text(text)
    return directory
