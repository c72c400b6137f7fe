"""Jobs that a worker process can import."""

import errno
import os
import sys
import threading
import time


def misbehave(item):
    if item == "crash":
        os._exit(1)
    if item == "hang":
        time.sleep(600)
    if item == "raise":
        raise KeyError("oops")
    if item == "full":
        raise OSError(errno.ENOSPC, "No space left on device")
    return item * 2


class Tally:
    """Counts the items that this very copy of it was given."""

    count = 0

    def __call__(self, item):
        self.count += 1
        return self.count


def other_threads_and_input(_):
    """The functions that the worker's other threads are in, and what standard input gives."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return [frame.f_code.co_name for frame in frames.values()], os.read(0, 1)


def crash_on_s2(entry):
    return misbehave("crash" if entry.name == "s2" else ())
