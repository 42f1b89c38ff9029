"""One contender's time, memory and answer, from a process of its own."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BUDGET_SECONDS, FEWEST_CALLS, MOST_CALLS = 6, 3, 200


@dataclass(frozen=True)
class Measured:
    best: float
    first: float  # with imports that wait for first use, and any compilation
    extra_bytes: int  # the first call's peak, beyond what the input took
    answer: list


def measure(contender, *arguments, **options) -> Measured:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, mp_context=context) as process:
        return process.submit(_measure, contender, arguments, options).result()


def _measure(contender, arguments, options):
    work, read = contender(*arguments, **options)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak; Linux only
    before, times = _memory("VmRSS"), []
    while len(times) < FEWEST_CALLS or (sum(times) < BUDGET_SECONDS and len(times) < MOST_CALLS):
        started = time.perf_counter()
        found = work()
        times.append(time.perf_counter() - started)
        if len(times) == 1:
            extra = _memory("VmHWM") - before
    return Measured(min(times), times[0], extra, [float(each) for each in read(found)])


def _memory(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
