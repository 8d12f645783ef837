#!/usr/bin/env python3
"""gdb, unchanged, as a walker.

walkcheck run ./prog --within main --walker 'exec:python3 gdb_walker.py'

gdb's Python API can list frames but cannot supply registers and memory, so this script is also
the stub at the far end of gdb's remote protocol, on a pair of pipes. --walker-options names the
gdb to run; the default is gdb-multiarch.
"""

import os
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack

CHUNK = 1 << 20
# Where gdb's name for a register is not walkcheck's.
ALIASES = {"fp": "s0", "x29": "fp", "x30": "lr", "pswa": "pc", "r1": "sp", "r15": "sp"}

# Runs inside gdb. Inlined and tail-called functions have frames there, but not on the stack.
HELPERS = """
def list_frames():
    gdb.execute("maintenance flush register-cache", to_string=True)
    gdb.execute("maintenance flush dcache", to_string=True)
    try:
        frame = gdb.newest_frame()
        while frame is not None:
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                print("@frame", frame.pc() % 2**64)
            frame = frame.older()
    except gdb.error:
        pass
"""


def ask(question: str) -> str | None:
    print(question, flush=True)
    verb, _, answer = sys.stdin.readline().rstrip("\n").partition(" ")
    return answer if verb == "ok" else None


def fields_of(text: str) -> dict[str, str]:
    return dict(re.findall(r"(\S+?)=(\S*)", text))


def copy_modules(folder: str) -> list[tuple[str, str]]:
    """Writes each module to a file for gdb, and gives its path and load bias."""
    modules: list[tuple[str, str]] = []
    while (answer := ask(f"module {len(modules)}")) is not None:
        module = fields_of(answer.partition(" name=")[0])
        path = os.path.join(folder, f"module{len(modules)}")
        with open(path, "wb") as file:
            for offset in range(0, int(module["size"]), CHUNK):
                file.write(bytes.fromhex(ask(f"file {len(modules)} {CHUNK} {offset}") or ""))
        modules.append((path, module["bias"]))
    return modules


class Gdb:
    """One gdb, for one program with one set of modules."""

    def __init__(self, target: dict[str, str], registers: dict[str, str], stack: ExitStack):
        self.target = target
        self.registers = registers
        self.keys = {name: key for key, name in re.findall(r"(\w+):(\w+)", target["names"])}
        self.packets = b""
        self.requests, gdb_writes = os.pipe()
        gdb_reads, self.replies = os.pipe()
        modules = copy_modules(stack.enter_context(tempfile.TemporaryDirectory()))
        self.process = subprocess.Popen(
            [*shlex.split(target["options"] or "gdb-multiarch"), "-q", "-nx", "-ex", "set prompt"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            pass_fds=(gdb_reads, gdb_writes),
        )
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        for descriptor in (self.requests, self.replies, gdb_reads, gdb_writes):
            stack.callback(os.close, descriptor)
        self.load(modules)
        self.layout = self.register_layout()
        self.run(f"target remote | cat /dev/fd/{gdb_reads} & exec cat >/dev/fd/{gdb_writes}")

    def load(self, modules: list[tuple[str, str]]) -> None:
        (program, bias), *libraries = modules
        self.run(
            f"python exec({HELPERS!r})",
            "set confirm off",
            "set width 0",
            "set height 0",
            "set backtrace past-main on",
            "set backtrace past-entry on",
            "set osabi GNU/Linux",
            f'file "{program}"',
            f'symbol-file -o {bias} "{program}"',
            *(f'add-symbol-file "{path}" -o {offset}' for path, offset in libraries),
        )

    def register_layout(self) -> list[tuple[str, int]]:
        """The name and size of each register in gdb's `g` packet."""
        table = self.run("maintenance print remote-registers")
        rows = re.findall(r"^ *(\S+)(?: +\d+){3} +(\d+) +\S+ +(\d+) +\d+ *$", table, re.MULTILINE)
        return [(name, int(size)) for name, size, _ in sorted(rows, key=lambda row: int(row[2]))]

    def register_bytes(self, name: str, size: int) -> bytes:
        key = self.keys.get(name if name in self.keys else ALIASES.get(name, ""), "")
        value = int(self.registers.get("pc" if name == "pc" else key, "0"), 0)
        return value.to_bytes(size, "big" if self.target["endian"] == "big" else "little")

    def reply_to(self, packet: str) -> str:
        if packet == "?":
            return "S05"
        if packet == "g":
            return b"".join(self.register_bytes(*register) for register in self.layout).hex()
        if packet.startswith("m"):
            address, size = packet[1:].split(",")
            return ask(f"read 0x{address} 0x{size}") or "E14"
        return "OK" if packet.startswith("H") else ""

    def serve(self) -> None:
        self.packets += os.read(self.requests, CHUNK)
        while packet := re.search(rb"\$([^#]*)#..", self.packets):
            self.packets = self.packets[packet.end() :]
            reply = self.reply_to(packet[1].decode()).encode()
            os.write(self.replies, b"+$%s#%02x" % (reply, sum(reply) % 256))

    def run(self, *commands: str) -> str:
        """Gives gdb commands and returns its output, serving its packets meanwhile."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write("\n".join([*commands, "echo @end\\n", ""]).encode())
        output = b""
        while b"@end\n" not in output:
            ready, _, _ = select.select([self.requests, self.process.stdout.fileno()], [], [])
            if self.requests in ready:
                self.serve()
            elif more := os.read(ready[0], CHUNK):
                output += more
            else:
                sys.exit(f"gdb has died: {output.decode(errors='replace')}")
        return output.decode(errors="replace")

    def walk(self, registers: dict[str, str]) -> list[str]:
        self.registers = registers
        return re.findall(r"@(frame \d+)", self.run("python list_frames()"))


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    print("walkcheck 1 name=gdb features=tables", flush=True)
    target: dict[str, str] = {}
    gdb: Gdb | None = None
    with ExitStack() as stack:
        for line in sys.stdin:
            line, _, options = line.rstrip("\n").partition(" options=")
            fields = fields_of(line)
            if line.startswith("open"):
                target, gdb = {**fields, "options": options}, None
                unnamed = target["arch"] == "mips32"
                print("skip gdb does not name its registers" if unnamed else "ready", flush=True)
                continue
            if gdb is None or gdb.registers["generation"] != fields["generation"]:
                stack.close()
                gdb = Gdb(target, fields, stack)
            print(*gdb.walk(fields), "done", sep="\n", flush=True)


if __name__ == "__main__":
    main()
