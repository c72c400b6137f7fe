"""A job that a worker process can import."""

import errno
import os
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
