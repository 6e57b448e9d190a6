"""The data folder's logs: the server's own, and a bound on the size of all."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOG_BYTES = 20 * 1024 * 1024


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("memspace_local")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()


def rotate(folder: Path, limit: int = _LOG_BYTES) -> None:
    """Copied and emptied rather than renamed, since running processes append to them."""
    for log in folder.glob("*.log"):
        if log.stat().st_size > limit:
            shutil.copyfile(log, f"{log}.1")
            os.truncate(log, 0)
