"""The threads that a Python subject runs in."""

import asyncio
import threading

from benchmaker.subjects.function import Threads


def test_blocking_calls_run_side_by_side_and_each_gets_its_own_outcome():
    all_there = threading.Barrier(20, timeout=30)

    def inverse(number):
        all_there.wait()
        return 1 / number

    async def twice():
        threads = Threads(inverse)
        for _ in range(2):
            first, *rest = await asyncio.gather(
                *map(threads.call, range(20)), return_exceptions=True
            )
            assert (type(first), rest) == (ZeroDivisionError, [1 / n for n in range(1, 20)])
        threads.close()

    asyncio.run(twice())


def test_a_call_that_was_given_up_holds_up_no_other():
    stuck = threading.Event()

    async def after_a_timeout():
        threads = Threads(lambda waits: stuck.wait(30) if waits else "free")
        await asyncio.wait([given_up := asyncio.create_task(threads.call(True))], timeout=0.01)
        given_up.cancel()
        assert await asyncio.wait_for(threads.call(False), 20) == "free"
        stuck.set()
        threads.close()

    asyncio.run(after_a_timeout())
