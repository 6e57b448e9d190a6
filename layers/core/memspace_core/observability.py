"""Logs and metrics. They hold ids, never users' text."""

import traceback

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit

from memspace_core.topology import METRICS_NAMESPACE

logger = Logger()
metrics = Metrics(namespace=METRICS_NAMESPACE)


def count(name: str, value: int = 1) -> None:
    metrics.add_metric(name=name, unit=MetricUnit.Count, value=value)


def log_failure(what: str, error: BaseException, *, cause: str | None = None, **ids: str) -> None:
    """Log where it failed. An exception's own message may quote users' text, so it stays out."""
    frames = traceback.extract_tb(error.__traceback__)
    where = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    logger.error(what, extra={"error": type(error).__name__, "cause": cause, "at": where, **ids})
