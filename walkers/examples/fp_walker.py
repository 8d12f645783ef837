#!/usr/bin/env python3
"""A walker in a subprocess, which follows frame pointers.

walkcheck run --walker 'exec:python3 fp_walker.py' --expect-as fp
"""

import sys


def read_word(address: int) -> int | None:
    print(f"word {address % 2**64:#x}", flush=True)
    answer = sys.stdin.readline().split()
    return int(answer[1], 0) if answer[0] == "ok" else None


def walk(target: dict[str, str], registers: dict[str, str]) -> None:
    print("frame", registers["pc"])
    record = int(registers[target["fp"]], 0)
    while True:
        following = read_word(record)
        pc = read_word(record + int(target["word"]))
        if following is None or not pc:
            return
        print("frame", pc & int(target["code-mask"], 0))
        if following <= record:
            return
        record = following


def main() -> None:
    print("walkcheck 1 name=my-fp-python", flush=True)
    target: dict[str, str] = {}
    for line in sys.stdin:
        verb, *words = line.partition(" options=")[0].split()
        fields = dict(word.split("=") for word in words)
        if verb == "open":
            target = fields
            known = target["arch"] in ("ia32", "x64", "arm", "thumb", "arm64")
            print("ready" if known else "skip knows only x86 and Arm", flush=True)
        elif verb == "walk":
            walk(target, fields)
            print("done", flush=True)


if __name__ == "__main__":
    main()
