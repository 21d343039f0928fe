"""Sizes and times of the complete suites, against the sizes that FSMlib and hybrid-ads reach."""

from functools import partial

import logdiff
from benchmarks.mealy import read_protocol_models
from benchmarks.measure import get_path_from_environment, measure_call, report_result
from logdiff.testgen.options import Method

# Input symbols with one extra state, in the order of `Method`. Neither tool has I-ADS.
PEER_SIZES = {
    "OpenSSL_1.0.1g_server_regular": (16_471, 4_565, 8_047, 4_218, 7_201, 4_847, 4_360),
    "TCP_Linux_Server": (922_228, 246_610, 293_950, 183_725, 220_355, 172_367, 316_667),
}


def main() -> None:
    if (data := get_path_from_environment("LOGDIFF_DATA")) is None:
        return
    models = read_protocol_models(data)
    for name, sizes in PEER_SIZES.items():
        peers = dict(zip(Method, sizes, strict=False))
        for method in Method:
            generate = partial(logdiff.suite, models[name], method, 1)
            symbols = generate().symbols
            figure = f"{symbols:,} inputs in {measure_call(generate).cpu_s:.2g} s CPU"
            if peer := peers.get(method):
                figure += f", {symbols / peer:.2f}x the peer's {peer:,}"
            report_result(f"{name}, {method}", figure, "at most 1.1x" if peer else "")
    for method in Method:
        suites = [logdiff.suite(model, method, 1) for model in models.values()]
        figure = f"{sum(s.symbols for s in suites):,} inputs in {sum(map(len, suites)):,} tests"
        report_result(f"all {len(models)} models, {method}", figure)


if __name__ == "__main__":
    main()
