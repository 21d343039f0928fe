"""The data that earlier batches of the same workflow add to a page."""

import json

from logdiff.report.batch import JsonObject, PublishedBatch

_BATCH_COUNTS = {"releases": 30}
_DEFAULT_BATCH_COUNT = 10


class BatchHistory:
    """The latest batches up to this one, oldest first."""

    def __init__(self, batch: PublishedBatch) -> None:
        self._batch = batch
        self.batches = batch.fetch_rows(
            "earlier",
            reference=batch.runs[0].reference,
            batches=_BATCH_COUNTS.get(batch.workflow, _DEFAULT_BATCH_COUNT),
        )
        self._keys = {
            "batch_ids": [earlier["batch_id"] for earlier in self.batches],
            "publications": [earlier["publication"] for earlier in self.batches],
        }

    def read_subject_runs(self, run_ids: list[str]) -> list[JsonObject]:
        # A release that is no longer in use is still part of the releases' history.
        every_subject = self._batch.has_all_runs and self._batch.workflow == "releases"
        rows = self._batch.fetch_rows(
            "history", runs=run_ids, every_subject=every_subject, **self._keys
        )
        return [row | {"runs": json.loads(row["runs"])} for row in rows]

    def read_finding_rates(
        self, finding_ids: list[str]
    ) -> dict[tuple[str | None, str], dict[int, float]]:
        """Return the rate of each of `finding_ids` by subject, finding and batch index."""
        if len(self.batches) == 1:
            return {}
        return {
            (row["subject"], row["finding_id"]): dict(
                zip(row["batches"], row["rates"], strict=True)
            )
            for row in self._batch.fetch_rows("trends", findings=finding_ids, **self._keys)
        }
