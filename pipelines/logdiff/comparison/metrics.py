"""Precision, recall and related metrics. A rate with a denominator of 0 is 1."""

from dataclasses import dataclass


def compute_rate(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 1.0


@dataclass(frozen=True)
class PrecisionRecall:
    precision: float  # The fraction of the subject that is in the reference.
    recall: float  # The fraction of the reference that is in the subject.

    @property
    def f_measure(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


@dataclass(frozen=True)
class ConfusionMatrix(PrecisionRecall):
    """Positive means that the subject has it; true, that the reference agrees."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @classmethod
    def from_counts(
        cls, both: int, only_subject: int, only_reference: int, neither: int
    ) -> ConfusionMatrix:
        precision, recall = (
            compute_rate(both, both + only_subject),
            compute_rate(both, both + only_reference),
        )
        return cls(precision, recall, both, only_subject, only_reference, neither)

    @property
    def total(self) -> int:
        positives = self.true_positives + self.false_positives
        return positives + self.false_negatives + self.true_negatives

    @property
    def specificity(self) -> float:
        return compute_rate(self.true_negatives, self.true_negatives + self.false_positives)

    @property
    def bcr(self) -> float:
        """The balanced classification rate."""
        return (self.recall + self.specificity) / 2
