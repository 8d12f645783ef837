"""Runs outside unwinders over the corpus on x64, and prints a table. See docs/unwinders.md."""

import json
import subprocess
import sys
from pathlib import Path

BUILD = Path(sys.argv[1])
# Every table in these is right.
FOLDERS = ["corpora/native", "corpora/shapes", "corpora/transfers"]
DEATHS = ("wild-read", "crash", "hang")


def guest(symbol: str, library: str, *options: str) -> list[str]:
    return [f"{symbol}@{BUILD}/unwinders/{library}.so", *options]


WALKERS = {
    "backtrace": guest("guest:backtrace_walk", "backtrace"),
    "libbacktrace": guest("guest:libbacktrace_walk", "libbacktrace", "--conventions", "call-sites"),
    "libunwind": guest("guest-frames:libunwind_frames", "libunwind"),
    "LLVM": guest("guest:libgcc_walk", "llvm"),
    "gperftools": guest("guest:gperftools_walk", "gperftools"),
    "Abseil": guest("guest:abseil_walk", "abseil", "--conventions", "no-frame-0"),
    "libdw": ["libdw"],
    "gdb": ["exec:python3 walkers/examples/gdb_walker.py"],
}


def verdicts_by_shape(walker: list[str]) -> dict[str, dict[str, int]]:
    options = ["--arch", "x64", "--ignore-expectations", "--detail", "none", "--format", "json"]
    options += ["--walk-timeout", "20000"]  # on a busy machine gdb is slow to start
    command = [str(BUILD / "walkcheck"), "run", *FOLDERS, *options, "--walker", *walker]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {done.returncode}")
    runs = json.loads(done.stdout)["runs"]
    for run in runs:
        if run["status"] == "incomplete":
            sys.exit(f"{run['walker']} on {run['input']}: {run['reason']}")
    return {Path(run["input"]).stem: run["verdicts"] for run in runs if run["status"] == "complete"}


def cell(verdicts: dict[str, int]) -> str:
    faults = sum(verdicts.values()) - verdicts.get("exact", 0)
    mark = "†" if any(verdicts.get(death) for death in DEATHS) else ""
    return f"{faults}{mark}" if faults else ""


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |")


def main() -> None:
    results = [verdicts_by_shape(walker) for walker in WALKERS.values()]
    print_row(["Shape", "Walks", *WALKERS])
    print("|---" + "|--:" * (len(WALKERS) + 1) + "|")
    for shape, verdicts in results[0].items():
        print_row([shape, str(sum(verdicts.values())), *(cell(each[shape]) for each in results)])


if __name__ == "__main__":
    main()
