"""Detects whether a call releases the GIL."""

import sys
import threading


def is_gil_released(call, max_attempts=100):
    start_lock = threading.Lock()
    start_lock.acquire()
    acquisitions = []
    thread = threading.Thread(target=lambda: acquisitions.append(start_lock.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # the thread then runs only if the GIL is released
    try:
        thread.start()
        start_lock.release()
        for _ in range(max_attempts):
            call()
            if acquisitions:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()
