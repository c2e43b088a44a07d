"""Runs a coroutine to its end from code that may be inside an event loop, as a notebook is."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any, TypeVar

Value = TypeVar("Value")


def run_to_end(work: Coroutine[Any, Any, Value]) -> Value:
    """An interrupt cancels the work, and waits for it to stop what it started."""
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1, "run") as thread:
        task = loop.create_task(work)
        outcome = thread.submit(_drive, loop, task)
        try:
            while not outcome.done():
                wait([outcome], timeout=0.1)  # an endless wait would not see the interrupt
        finally:
            if not outcome.done():
                loop.call_soon_threadsafe(task.cancel)
        return outcome.result()


def _drive(loop: asyncio.AbstractEventLoop, task: "asyncio.Task[Value]") -> Value:
    with asyncio.Runner(loop_factory=lambda: loop):  # which ends all that the task leaves running
        return loop.run_until_complete(task)
