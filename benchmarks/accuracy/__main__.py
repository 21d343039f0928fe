"""Run the measures that are named, or all of them."""

import argparse

from benchmarks.accuracy import labelled_logs, real_logs, simulated_logs
from benchmarks.measure import get_path_from_environment

_SIMULATED = {
    "planted": simulated_logs.measure_planted_changes,
    "days": simulated_logs.measure_unchanged_days,
    "merchants": simulated_logs.measure_other_merchants,
}
_PUBLIC = {
    "periods": real_logs.measure_periods,
    "halves": real_logs.measure_random_halves,
    "drift": labelled_logs.measure_drift,
    "openstack": labelled_logs.measure_openstack,
    "microservices": labelled_logs.measure_microservices,
    "anomalies": labelled_logs.measure_anomalies,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", choices=[*_SIMULATED, *_PUBLIC])
    parser.add_argument("--seed", type=int, default=0, help="the first random seed")
    arguments = parser.parse_args()
    for name in arguments.measures or [*_SIMULATED, *_PUBLIC]:
        if name in _SIMULATED:
            _SIMULATED[name](arguments.seed)
        elif data := get_path_from_environment("LOGDIFF_DATA"):
            _PUBLIC[name](data, arguments.seed)


if __name__ == "__main__":
    main()
