"""Work on several cores. NumPy and Arrow release the interpreter lock while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_THREADS = 8  # past this the interpreter lock, not the cores, is the limit


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def in_threads(work: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """`map`, with results in order and only a few of them held at a time."""
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads < 2:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Value]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def for_each(work: Callable[[Item], object], items: Sequence[Item]) -> None:
    deque(in_threads(work, items), maxlen=0)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each fetched on another thread while the one before it is used."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
