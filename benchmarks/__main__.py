"""`make bench`: every benchmark, or those named, each in a process of its own."""

import subprocess
import sys

ALL = (
    *("pipeline", "interfaces", "ingest", "naming", "learn", "align", "mutations", "accuracy"),
    *("service", "workflows", "sql", "report", "compare", "suites", "active", "rules"),
)


def main() -> None:
    failed = []
    for name in sys.argv[1:] or ALL:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
