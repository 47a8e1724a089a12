"""Running independent jobs on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from mmhar.errors import InputError, needs_extra

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONNECT_S = 10


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within the block, `each` uses at most `jobs` workers (by default every core), or a Dask cluster."""
    if scheduler is None:
        with parallel_config(n_jobs=jobs or cpu_count()):
            yield
        return
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: no Dask scheduler answers there") from error
    with client, parallel_config(backend="dask", n_jobs=jobs or -1):
        yield


def each(
    work: Callable[[Item], Outcome],
    items: Iterable[Item],
    prefer: Literal["processes", "threads"] = "processes",
) -> Iterator[Outcome]:
    """`work` on every item, with the outcomes in order. Outside `workers` it runs here, one by one."""
    items = list(items)
    if len(items) < 2:
        return map(work, items)
    jobs = (delayed(work)(item) for item in items)
    try:
        return Parallel(prefer=prefer, return_as="generator", max_nbytes=None)(jobs)
    except ValueError:  # Dask's backend gives its outcomes only all at once.
        return iter(Parallel(prefer=prefer)(jobs))
