"""Running independent jobs on this machine's cores, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from importlib import import_module
from typing import Literal, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import get_active_backend

from mmhar.errors import InputError, needs_extra
from mmhar.process import prepare_worker

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONNECT_S = 10
_BATCHES_PER_JOB = 64  # Fewer would leave some jobs idle at the end.
_BATCHES_AHEAD = 3  # For each worker, so that none runs dry while this process is at a batch of its own.


def job_count(jobs: int | None) -> int:
    """As many as were asked for, or else one for each core that this process may use."""
    return jobs or cpu_count()


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within the block, `each` uses at most `jobs` workers (by default every core), or a Dask cluster."""
    if scheduler is None:
        with parallel_config(n_jobs=job_count(jobs)):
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


class Team:
    """This process and `jobs - 1` workers, for many short jobs, where starting is much of the time.

    The workers start at once and import `module`, so make the team before importing it here. With `each`,
    they would start only after that, and this process would have waited for its own imports in vain.
    """

    def __init__(self, jobs: int, module: str) -> None:
        prepare_worker()
        self._jobs = jobs
        self._executor = get_reusable_executor(jobs - 1, timeout=60, initializer=_start, initargs=(module,))
        self._executor.submit(int)  # The first task starts them all.

    def __enter__(self) -> "Team":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(kill_workers=True)

    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """`work` on every item, with the outcomes in order."""
        size = len(items) // (_BATCHES_PER_JOB * self._jobs) + 1
        batches: deque[Future[list[Outcome]]] = deque()
        for start in range(0, len(items), size):
            if sum(not batch.done() for batch in batches) < _BATCHES_AHEAD * (self._jobs - 1):
                batches.append(self._executor.submit(_on_all, work, items[start : start + size]))
            else:
                batches.append(Future())
                batches[-1].set_result(_on_all(work, items[start : start + size]))
            while batches and batches[0].done():
                yield from batches.popleft().result()
        for batch in batches:
            yield from batch.result()


def _start(module: str) -> None:
    prepare_worker()
    import_module(module)


def _on_all(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    return list(map(work, items))
