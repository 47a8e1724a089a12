"""Settings for a process that is mmhar's own: the command's, or a worker's."""

import atexit
import gc
import os


def spare_the_collector() -> None:
    """The libraries make many objects that live to the end. Walking them slows starting and ending."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def prepare_worker() -> None:
    spare_the_collector()
    os.environ.setdefault("POLARS_MAX_THREADS", "1")  # Each core has its own worker.
