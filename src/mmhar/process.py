"""Settings for a process that is mmhar's own: the command's, or a worker's."""

import atexit
import gc


def spare_the_collector() -> None:
    """The libraries make many objects that live to the end. Walking them slows starting and ending."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
