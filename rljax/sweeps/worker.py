"""The process that runs a job. It reads that from its input, and stops when the input ends."""

import os
import pickle
import signal
import sys
import threading

_HANG_UP = signal.SIGHUP if os.name == "posix" else signal.SIGTERM


def _stop_with_parent() -> None:
    os.read(0, 1)
    # A run answers it with a checkpoint, and unlike a second SIGTERM it never cuts one short.
    os.kill(os.getpid(), _HANG_UP)


def main() -> None:
    sys.path[:], cores = pickle.load(sys.stdin.buffer)
    if cores:  # before any library counts them
        os.sched_setaffinity(0, cores)
    run = pickle.load(sys.stdin.buffer)
    signal.signal(_HANG_UP, signal.SIG_DFL)  # even if the sweep runs under nohup
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    run()


if __name__ == "__main__":
    main()
