"""Runs walkcheck, its peers and the emulator's limit side by side. See docs/performance.md."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

ROUNDS = int(os.environ.get("ROUNDS") or 5)
WALKERS = ["cfi", "fp"]
WORKLOAD = "corpora/programs/workload.c"
AUDITED = "tests/audit/guests/shapes.c"
RECURSION = "tools/bench/recursion.c"
COMPILERS = {
    "ia32": "i686-linux-gnu-gcc",
    "x64": "gcc",
    "arm": "arm-linux-gnueabihf-gcc -marm",
    "thumb": "arm-linux-gnueabihf-gcc -mthumb",
    "arm64": "aarch64-linux-gnu-gcc",
    "riscv64": "riscv64-linux-gnu-gcc",
    "ppc32": "powerpc-linux-gnu-gcc",
    "mips32": "mips-linux-gnu-gcc",
    "s390x": "s390x-linux-gnu-gcc -mbackchain",
}
BUILD = Path(sys.argv[1])
WALKCHECK = str(BUILD / "walkcheck")


@dataclass(frozen=True)
class Sample:
    count: float
    seconds: float
    megabytes: float

    @property
    def rate(self) -> float:
        return self.count / self.seconds


@dataclass(frozen=True)
class Trial:
    command: list[str]
    count: Callable[[str], float] = float
    statuses: tuple[int, ...] = (0,)
    cores: int = 1

    def run(self) -> Sample:
        cores = sorted(os.sched_getaffinity(0))[-self.cores :]
        start = time.perf_counter()
        with subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        ) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        wall = time.perf_counter() - start
        if process.returncode not in self.statuses:
            sys.exit(f"{' '.join(self.command)} exited with {process.returncode}")
        seconds = wall if self.cores > 1 else usage.ru_utime + usage.ru_stime
        return Sample(self.count(output), seconds, usage.ru_maxrss / 1024)


@dataclass(frozen=True)
class TrapFlag(Trial):
    """Only its bursts count, so the program runs again until there have been enough of them."""

    def run(self) -> Sample:
        checks = seconds = 0.0
        while checks < 20000:
            errors = subprocess.run(
                self.command,
                env={"LD_PRELOAD": str((BUILD / "bench/trap_flag.so").resolve())},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=True,
            ).stderr.split()
            checks += float(errors[-2])
            seconds += float(errors[-1])
        return Sample(checks, seconds, 0)


def medians(trials: dict[str, Trial]) -> dict[str, Sample]:
    """The trials take turns, so that a change in the machine's load falls on all of them."""
    rounds = [{name: trial.run() for name, trial in trials.items()} for _ in range(ROUNDS)]
    return {
        name: sorted((each[name] for each in rounds), key=lambda sample: sample.rate)[ROUNDS // 2]
        for name in trials
    }


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    widths = [max(len(row[i]) for row in [header, *rows]) for i in range(len(header))]
    print(f"\n{title}")
    for row in [header, *rows]:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print("  " + "  ".join(cells), flush=True)


def rate(sample: Sample) -> str:
    return f"{sample.rate / 1e6:.1f}M" if sample.rate >= 1e6 else f"{sample.rate / 1e3:.1f}k"


def guest(arch: str, source: str, *flags: str) -> str:
    path = BUILD / "bench" / "".join([Path(source).stem, "-", arch, *flags])
    usual = "-O2 -g -fno-omit-frame-pointer -fasynchronous-unwind-tables".split()
    usual += [] if "-pie" in flags else ["-static"]
    subprocess.run([*COMPILERS[arch].split(), *usual, *flags, "-o", path, source], check=True)
    return str(path)


def checks_in(report: str) -> float:
    run = json.loads(report)["runs"][0]
    if run["status"] != "complete":
        sys.exit(f"{run['input']}: {run['reason']}")
    return float(run["checked"])


def check(program: str, walker: str, *options: str) -> Trial:
    command = [WALKCHECK, "run", program, "--walker", walker, "--within", "main", *options]
    return Trial([*command, "--format", "json"], checks_in, statuses=(0, 1))


def limit(program: str, *options: str) -> Trial:
    return Trial([str(BUILD / "bench/limit"), program, *options])


def gdb(program: str, steps: int) -> Trial:
    script = BUILD / "bench/stepi.gdb"
    script.write_text("break f1\nrun\n" + "stepi\nbacktrace\n" * steps)
    return Trial(
        ["gdb", "-nx", "-batch", "-x", str(script), program],
        lambda output: float(output.count("\n#0 ")),
    )


def peers() -> None:
    program = guest("x64", WORKLOAD)
    trap = "trap flag, libgcc"
    samples = medians(
        {
            "gdb, stepi and backtrace": gdb(program, 4000),
            "ptrace, libunwind": Trial([str(BUILD / "bench/single_step"), program, "50000"]),
            trap: TrapFlag([guest("x64", WORKLOAD, "-DROUNDS=20000000", "-pie")]),
            "walkcheck, cfi": check(program, "cfi"),
            "walkcheck, fp": check(program, "fp"),
            "walkcheck, both at once": check(program, "cfi,fp"),
            "walkcheck, fp as a plug-in": check(program, f"./{BUILD}/bench/fp_plugin.so"),
            "Unicorn, counting only": limit(program),
            "the same, quick stores": limit(program, "quick"),
        }
    )
    rows = [
        [name, rate(sample), f"{sample.rate / samples[trap].rate:.2f}x", f"{sample.megabytes:.0f}"]
        for name, sample in samples.items()
    ]
    table("workload.c on x64", ["method", "checks/s", "of trap flag", "MB"], rows)
    apart = samples["walkcheck, cfi"].seconds + samples["walkcheck, fp"].seconds
    print(f"  Both at once take {samples['walkcheck, both at once'].seconds / apart:.2f}x the time")


def programs() -> None:
    """With default options, so the time includes start-up, any look-ahead, and advice."""
    text = BUILD / "bench/text"
    lines = (f"{n * n % 9973} {'ab' * (n % 5)}c {n * 7919 % 1000}\n" for n in range(24000))
    text.write_text("".join(lines))
    short_text = text.with_suffix(".short")
    short_text.write_text(text.read_text()[:50000])
    commands = {
        "perl": ["/usr/bin/perl", "tools/bench/words.pl"],
        "gzip": ["/usr/bin/gzip", "-c", str(text)],
        "troff, in C++": ["/usr/bin/troff", "-Tascii", "-R", str(short_text)],
        "zstd, two threads": ["/usr/bin/zstd", "-T2", "-B64K", "-9", "-q", "-c", str(text)],
    }
    readable = ["--read", "tools/bench", "--read", str(text.parent), "--read", "/usr/share/groff"]
    trials: dict[str, Trial] = {}
    for name, (program, *arguments) in commands.items():
        report = BUILD / "bench/report.json"
        as_json = ["--format", "json", "--output", str(report)]
        trials[name] = Trial(
            [WALKCHECK, "run", program, *readable, *as_json, "--", *arguments],
            lambda _: checks_in(report.read_text()),
            statuses=(0, 1),
        )
        trials[f"{name} natively"] = TrapFlag([program, *arguments])
    samples = medians(trials)
    rows = []
    for name in commands:
        ours, peer = samples[name], samples[f"{name} natively"]
        steps = f"{ours.count / 1e6:.0f}M"
        rows.append([name, steps, rate(ours), rate(peer), f"{ours.rate / peer.rate:.0f}x"])
    table("Real programs on x64", ["program", "checks", "cfi", "trap flag", "ratio"], rows)


def architectures() -> None:
    rows = []
    for arch, compiler in COMPILERS.items():
        if not shutil.which(compiler.split()[0]):
            print(f"{arch}: not measured, for want of {compiler.split()[0]}")
            continue
        program = guest(arch, WORKLOAD, *([] if arch in ("x64", "arm64") else ["-DROUNDS=50000"]))
        samples = medians({"limit": limit(program)} | {w: check(program, w) for w in WALKERS})
        row = [arch, rate(samples["limit"])]
        for walker in WALKERS:
            row += [rate(samples[walker]), f"{samples[walker].rate / samples['limit'].rate:.0%}"]
        rows.append(row)
    table("workload.c", ["target", "limit", "cfi", "of limit", "fp", "of limit"], rows)


def vectors() -> None:
    builds = {"SSE4.1": ["-msse4.1", "-DROUNDS=2000"], "AVX2": ["-mavx2", "-DROUNDS=4000"]}
    samples = medians(
        {
            name: check(guest("x64", "tools/bench/vectors.c", "-O3", *flags), "cfi")
            for name, flags in builds.items()
        }
    )
    rows = [
        [name, rate(sample), f"{sample.rate / samples['SSE4.1'].rate:.2f}x"]
        for name, sample in samples.items()
    ]
    table("A vectorised loop on x64", ["build", "checks/s", "of SSE"], rows)


def growth() -> None:
    rows = []
    for title, walker, flag in [
        ("cfi", "cfi", "-fno-omit-frame-pointer"),
        ("fp, mostly wrong", "fp", "-fomit-frame-pointer"),
    ]:
        programs = [guest("x64", WORKLOAD, f"-DROUNDS={n}", flag) for n in (20000, 200000)]
        short, long = medians({program: check(program, walker) for program in programs}).values()
        time_ratio, memory_ratio = long.seconds / short.seconds, long.megabytes / short.megabytes
        rows.append([title, f"{time_ratio:.1f}x", f"{memory_ratio:.2f}x"])
    table("Ten times the instructions", ["walker", "time", "memory"], rows)


def long_rounds(walker: str, frames: int) -> int:
    return 4000000 if walker == "cfi" else 40000000 // frames


def depth() -> None:
    """A run of one round is taken off, so that starting up and descending do not count."""
    depths = [10, 100, 1000, 10000]
    rows = []
    cases: list[tuple[str, str, list[str]]] = [
        ("cfi", "cfi", []),
        ("fp, wrong at one end", "fp", []),
        ("fp, wrong at both ends", "fp", ["-DNO_FRAME"]),
    ]
    for title, walker, flags in cases:
        samples = medians(
            {
                f"{frames} {length}": check(
                    guest("x64", RECURSION, f"-DDEPTH={frames}", f"-DROUNDS={rounds}", *flags),
                    walker,
                    "--only=spin*",
                )
                for frames in depths
                for length, rounds in [("long", long_rounds(walker, frames)), ("short", 1)]
            }
        )
        pairs = [(samples[f"{frames} long"], samples[f"{frames} short"]) for frames in depths]
        costs = [1e9 * (a.seconds - b.seconds) / (a.count - b.count) for a, b in pairs]
        deeper = [f"{cost:.0f} ({cost / last:.1f}x)" for last, cost in pairwise(costs)]
        rows.append([title, f"{costs[0]:.0f}", *deeper])
    table("Ten times the depth, ns a check", ["walker", *map(str, depths)], rows)


def threads() -> None:
    def shared_by(count: int) -> Trial:
        program = guest("x64", "tools/bench/threads.c", f"-DTHREADS={count}")
        return Trial([WALKCHECK, "run", program, "--within", "work", "--format", "json"], checks_in, (0, 1))

    samples = medians({str(count): shared_by(count) for count in (1, 100)})
    rows = [[name, rate(each), f"{each.rate / samples['1'].rate:.2f}x"] for name, each in samples.items()]
    table("The same work on more threads", ["threads", "checks/s", "of one"], rows)


def library_of(copies: int) -> str:
    """Copies of one object, whose symbols are made local so that they can be linked together."""
    path = BUILD / "bench" / f"copies-{copies}.so"
    one = BUILD / "bench" / "copy.o"
    subprocess.run(["gcc", "-O2", "-fPIC", "-w", "-c", "-o", one, AUDITED], check=True)
    subprocess.run(["objcopy", "-w", "-L", "*", one], check=True)
    subprocess.run(["gcc", "-shared", "-o", path, *[one] * copies], check=True)
    return str(path)


def audits() -> None:
    def reached(output: str) -> float:
        """Each instruction counts once, though some are checked with several frames."""
        return float(sum(function["checked"] for function in json.loads(output)["runs"][0]["coverage"]))

    def audit(path: str, jobs: int = 1) -> Trial:
        command = [WALKCHECK, "audit", path, "--jobs", str(jobs), "--format", "json"]
        return Trial(command, reached, (0, 1), jobs)

    libraries = {"x64": "/lib/x86_64-linux-gnu", "arm64": "/usr/aarch64-linux-gnu/lib"}
    trials = {f"{arch} libstdc++": audit(f"{at}/libstdc++.so.6") for arch, at in libraries.items()}
    trials["x64 libstdc++, two jobs"] = audit(f"{libraries['x64']}/libstdc++.so.6", 2)
    rows = [[name, rate(sample), f"{sample.megabytes:.0f}"] for name, sample in medians(trials).items()]
    table("Audits", ["file", "instructions/s", "MB"], rows)
    small, large = medians({str(n): audit(library_of(n)) for n in (200, 2000)}).values()
    ratios = [f"{large.seconds / small.seconds:.1f}x", f"{large.megabytes / small.megabytes:.2f}x"]
    table("Ten times the code", ["", "time", "memory"], [["audit", *ratios]])


def fuzzing() -> None:
    def fuzz(jobs: int) -> Trial:
        command = f"fuzz --walker cfi --arch x64 --seed 1 --programs 4000 --jobs {jobs} --format json"
        return Trial(
            [WALKCHECK, *command.split(), "--out", str(BUILD / "bench/findings")],
            lambda output: float(json.loads(output)["programs"]),
            cores=2,
        )

    one, two = medians({"one": fuzz(1), "two": fuzz(2)}).values()
    rows = [["1", f"{one.rate:.0f}", "-"], ["2", f"{two.rate:.0f}", f"{two.rate / one.rate:.2f}x"]]
    table("Fuzzing cfi on x64", ["jobs", "programs/s", "of one job"], rows)
    print(flush=True)
    subprocess.run([BUILD / "fuzz-rate", "x64", "arm64", "riscv64"], check=True)


def guests() -> None:
    """BEFORE names another walkcheck to set beside this one, such as the last release."""
    wrapper = "walkers/examples/guest_backtrace.c"
    program = str(BUILD / "bench/with-backtrace")
    sources = [WORKLOAD, wrapper, "tools/bench/warm_backtrace.c"]
    subprocess.run(["gcc", "-O2", "-DROUNDS=100", "-o", program, *sources], check=True)
    library = f"{program}.so"
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-o", library, wrapper], check=True)
    linked = check(program, "guest:backtrace_walk")
    trials = {"linked in": linked, "from a library": check(program, f"guest:backtrace_walk@{library}")}
    if before := os.environ.get("BEFORE"):
        trials["linked in, before"] = replace(linked, command=[before, *linked.command[1:]])
    samples = medians(trials)
    slowest = min(sample.rate for sample in samples.values())
    rows = [[name, rate(each), f"{each.rate / slowest:.1f}x"] for name, each in samples.items()]
    table("glibc's backtrace in the guest, on x64", ["walker", "walks/s", "of the slowest"], rows)


def main() -> None:
    every = (programs, peers, architectures, vectors, growth, depth, threads, audits, guests, fuzzing)
    parts = {part.__name__: part for part in every}
    chosen = sys.argv[2].split(",") if len(sys.argv) > 2 else list(parts)
    if not set(chosen) <= set(parts):
        sys.exit(f"BENCH takes any of {', '.join(parts)}")
    print(f"Medians of {ROUNDS} runs")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
