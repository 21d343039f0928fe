"""Decides whether Airflow retries a failed task."""

from typing import Any

from airflow.sdk import RetryDecision, RetryPolicy

from logdiff.errors import LogdiffError


class LogdiffRetryPolicy(RetryPolicy):
    """Fails at once on an error that is not `retryable`, such as an invalid setting."""

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Any = None
    ) -> RetryDecision:
        if isinstance(exception, LogdiffError) and not exception.retryable:
            return RetryDecision.fail(f"A retry cannot fix a {type(exception).__name__}.")
        return RetryDecision.default()
