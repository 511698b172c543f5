import asyncio
import signal
import threading

from argus_live.app.signals import wake_on_signal


async def test_signal_that_does_not_interrupt_select_wakes_an_idle_loop():
    """A signal that is delivered to another thread leaves `select` blocked, as Ctrl-C does on Windows."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stop.set))
    try:
        with wake_on_signal(loop):
            threading.Timer(0.1, signal.raise_signal, [signal.SIGTERM]).start()
            async with asyncio.timeout(20):
                await stop.wait()
        assert stop.is_set()
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
