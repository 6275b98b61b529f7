"""How the processor's cores are shared out: all to one picture, or some to each of several."""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import TypeVar

import joblib
import torch

T = TypeVar("T")
MOST_STREAMS = 4  # a fifth of a picture's work is Python's, which runs in one thread at a time
_this_thread = threading.local()

if hasattr(os, "register_at_fork"):  # torch's helper threads are not forked, and a child would wait for them
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@cache
def encoder_threads() -> int:
    """Also fits torch's threads to a container's quota, which joblib reads. torch counts the host's cores."""
    if not os.environ.get("OMP_NUM_THREADS") and (allowed := joblib.cpu_count()) < torch.get_num_threads():
        torch.set_num_threads(allowed)
    return torch.get_num_threads()


def shared(make: Callable[..., T]) -> Callable[..., T]:
    """As `functools.cache`, under which workers that start together would each make their own."""
    cached, lock = cache(make), threading.Lock()

    @wraps(cached)
    def get(*arguments: Hashable) -> T:
        with lock:
            return cached(*arguments)

    return get


def most_streams() -> int:
    return min(encoder_threads(), MOST_STREAMS)


def streams_here() -> int:
    """How many pictures this thread and its fellows work on at once."""
    return getattr(_this_thread, "streams", 1)


def workers(streams: int) -> ThreadPoolExecutor:
    """Threads that each work on one picture."""

    def start() -> None:
        _this_thread.streams = streams
        torch.get_num_threads()  # or torch's first call here would undo the next line
        torch.set_num_threads(1)  # one picture's tensors are small, and waking helpers for each took twice as long
        with ThreadPoolExecutor(1) as other:  # that also set the number for all threads to come
            other.submit(torch.set_num_threads, usual)

    encoder_threads()
    usual = torch.get_num_threads()
    return ThreadPoolExecutor(streams, initializer=start)
