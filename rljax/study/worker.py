"""The process that runs a piece. It reads that from its input, and stops when the input ends."""

import os
import pickle
import signal
import sys
import threading


def _stop_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)  # which a run answers with a checkpoint


def main() -> None:
    sys.path[:], cores = pickle.load(sys.stdin.buffer)
    if cores:  # before any library counts them
        os.sched_setaffinity(0, cores)
    run = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    run()


if __name__ == "__main__":
    main()
