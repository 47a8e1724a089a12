"""Running independent jobs on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend

from mmhar.errors import InputError, needs_extra
from mmhar.process import prepare_worker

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
    # The count is passed on, or joblib would answer a preference for threads with only one.
    settings = {
        "n_jobs": effective_n_jobs(None),
        "prefer": prefer,
        "max_nbytes": None,
        "initializer": prepare_worker,
    }
    streams = get_active_backend()[0].supports_return_generator  # Dask's gives everything at the end.
    parallel = Parallel(return_as="generator" if streams else "list", **settings)
    return iter(parallel(delayed(work)(item) for item in items))
