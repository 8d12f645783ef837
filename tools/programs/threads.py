"""Threads that hand a lock on. It imports nothing, to keep the run short."""

import _thread

done = _thread.allocate_lock()
sums: list[int] = []


def add_squares(limit: int) -> None:
    sums.append(sum(n * n for n in range(limit)))
    done.release()


for each in (1000, 2000):
    done.acquire()
    _thread.start_new_thread(add_squares, (each,))
done.acquire()
print(sums)
