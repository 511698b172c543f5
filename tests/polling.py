"""Waiting for a condition in a test."""

import asyncio
import time

TIMEOUT_S = 120


def wait_until(predicate, timeout_s=TIMEOUT_S, interval_s=0.05):
    """Call `predicate` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"the predicate is still false after {timeout_s} s"
        time.sleep(interval_s)
    return result


async def wait_until_async(predicate, timeout_s=TIMEOUT_S):
    """Like `wait_until`, without blocking the event loop. Raises `TimeoutError`."""
    async with asyncio.timeout(timeout_s):
        while not (result := predicate()):
            await asyncio.sleep(0.01)
    return result
