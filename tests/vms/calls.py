"""Calls from Python to Python, directly and through C, which starts a new evaluation loop."""
from python_frames import watch  # type: ignore


def leaf(value: int) -> int:
    return value + 1


def middle(value: int) -> int:
    return max(map(leaf, [value]))


def outer(value: int) -> int:
    return middle(value)


watch(outer, 1)
