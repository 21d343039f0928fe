"""The errors of the exact aligner and of the thesis's three, on the same mutants."""

from collections import Counter

from benchmarks.measure import get_path_from_environment, report_result
from logdiff.evaluation.trials import run_trials
from logdiff.learning import learn_specification
from logdiff.parsing import read_traces
from logdiff.settings import Settings
from logdiff.settings.align import Aligner, AlignOptions
from logdiff.settings.evaluate import EvaluateOptions, Mutation
from logdiff.settings.learn import LearnOptions
from logdiff.simulate import simulate
from logdiff.traces import Variants

ALIGNERS = [AlignOptions(aligner=aligner) for aligner in Aligner]


def compare_aligners(label: str, reference: Variants, skip_target: str = "") -> None:
    model = learn_specification(reference, LearnOptions())
    print(f"{label}: {model.automaton.states:,} states; wrongly named of detected mutants")
    for span in (1, 2):
        options = EvaluateOptions(mutants=5000, span=span)
        trials = {
            (t.aligner, t.mutation): t.total
            for t in run_trials(model, reference, options, ALIGNERS)
        }
        errors: Counter[str] = Counter()
        for aligner in Aligner:
            counts = {mutation: trials[aligner, mutation] for mutation in Mutation}
            errors[aligner] = sum(count.errors for count in counts.values())
            details = ", ".join(f"{m} {t.errors:,}/{t.detected:,}" for m, t in counts.items())
            report_result(f"  {span} in a row, {aligner}", f"{errors[aligner]:,}: {details}")
        exact = errors.pop(Aligner.EXACT)
        best, min_errors = errors.most_common()[-1]
        ratio = f"{exact / min_errors:.2f} of {best}'s"
        report_result(f"  {span} in a row, errors of exact", ratio, "0.5" if span == 1 else "")
        if span == 1:
            accuracy = trials[Aligner.EXACT, Mutation.SKIPPED].accuracy
            report_result("  one skipped event named rightly", f"{accuracy:.1%}", skip_target)


def main() -> None:
    for environment in ("live", "test"):
        traces = simulate(17_300, seed=1, environment=environment).traces
        compare_aligners(f"simulator, {environment} mix", traces.variants)
    if data := get_path_from_environment("LOGDIFF_DATA"):
        (reading,) = read_traces([data / "process-mining/bpic2012.xes.gz"], Settings())
        compare_aligners("BPI 2012", reading.traces.complete().variants, "97%")


if __name__ == "__main__":
    main()
