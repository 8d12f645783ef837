"""Usage: html_check.py BUILD. Reads HTML reports in Chromium; screenshots go to BUILD/browser."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from chromium import Chromium

BUILD = Path(sys.argv.pop(1))
FOLDER = BUILD / "browser"
HOSTILE = "</script><img><script>alert(1)</script>\x1b[31m"


def walkcheck(*arguments: str | Path) -> str:
    result = subprocess.run([BUILD / "walkcheck", *arguments], capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout


def write_report(name: str, *arguments: str | Path) -> Path:
    path = FOLDER / f"{name}.html"
    walkcheck(*arguments, "--format", "html", "--output", path)
    return path


class HtmlReport(unittest.TestCase):
    browser: Chromium
    corpus: Path

    @classmethod
    def setUpClass(cls) -> None:
        FOLDER.mkdir(exist_ok=True)
        cls.corpus = write_report("corpus", "run")
        profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(profile.cleanup)
        cls.browser = Chromium(Path(profile.name))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.browser.call("Page.navigate", url="about:blank")
        self.browser.resize(1200, 800)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.complaints, [])
        for url in self.browser.requests:
            self.assertRegex(url, r"^(data:|file:.*\.html$)")

    def text(self, selector: str) -> str:
        return str(self.browser.evaluate(f"document.querySelector('{selector}').innerText"))

    def rows(self, table: str) -> list[list[str]]:
        script = f"[...document.querySelector('table.{table}').rows]"
        return list(self.browser.evaluate(f"{script}.map(r => [...r.cells].map(c => c.innerText))"))

    def leave_by(self, key: str) -> None:
        self.browser.evaluate("window.before = document.querySelector('h1'), 0")
        self.browser.press(key)
        self.browser.wait_until("!before.isConnected")

    def follow(self, part: str) -> None:
        """Tabs to the first link with this in its address or its text, and presses Enter."""
        for _ in range(200):
            self.browser.press("Tab")
            focused = self.browser.evaluate("(a => `${a.hash} ${a.text}`)(document.activeElement)")
            if part in focused:
                return self.leave_by("Enter")
        self.fail(f"the keyboard does not reach {part}")

    def look(self, name: str) -> None:
        for device, width in (("phone", 390), ("desktop", 1200)):
            self.browser.resize(width, 800)
            needed = self.browser.evaluate("document.documentElement.scrollWidth")
            self.assertLessEqual(needed, width)
            self.browser.photograph(FOLDER / f"{name}-{device}.png")

    def test_the_whole_corpus_is_small_and_adds_up(self) -> None:
        self.assertLess(self.corpus.stat().st_size, 5_000_000)
        self.browser.open(self.corpus)
        self.look("overview")
        runs = json.loads(walkcheck("run", "--format", "json"))["runs"]
        self.assertIn(f"{sum(run['checked'] for run in runs):,} walks", self.text(".banner"))
        heading, *rows = self.rows("shares")
        self.assertEqual(set(heading[1:]), {run["arch"] for run in runs})
        self.assertEqual({row[0] for row in rows}, {run["walker"] for run in runs})
        guarded = [run for run in runs if (run["walker"], run["arch"]) == ("dart", "x64")]
        heading, *rows = self.rows("guard")
        for outcome, count in ((row[0], row[heading.index("x64")]) for row in rows):
            self.assertEqual(int(count), sum(r.get("guard", {}).get(outcome, 0) for r in guarded))

    def test_the_keyboard_leads_from_the_table_to_a_finding(self) -> None:
        self.browser.open(write_report("calls", "run", "calls"))
        self.follow("#runs/fp/x64")
        self.look("runs")
        self.follow("/next")
        self.look("function")
        heading, first, second, body, *_ = self.rows("listing")
        fp, cfi = heading.index("fp"), heading.index("cfi")
        self.assertEqual(first[:3], ["+0x0", "push rbp", "prologue"])
        self.assertEqual([first[fp], second[fp], body[fp]], ["✗ missing-frame"] * 2 + ["✓ exact"])
        self.assertEqual(first[cfi], "✓ exact")

        self.follow("missing-frame")
        self.look("finding")
        self.assertEqual(self.text("h1"), "next+0x0..0x1: missing-frame")
        top = next(row for row in self.rows("slots") if row[0] == "rsp+0")
        self.assertEqual(top[2:], ["", "return address into parse ◀ the walker needed this"])
        self.assertRegex(" ".join(self.rows("frames")[2]), r"#1 ✗ parse\+\S+ main\+")
        command = self.text("code").split()[1:]
        picture = json.loads(walkcheck(*command, "--format", "json"))
        self.assertEqual(self.text(".cause"), picture["cause"])
        self.assertEqual(len(self.rows("slots")), 1 + len(picture["slots"]))

        for title in ("next in calls, on x64", "fp on x64", "walkcheck report"):
            self.leave_by("Escape")
            self.assertEqual(self.text("h1"), title)

    def test_a_false_positive_shows_what_fooled_the_guard(self) -> None:
        self.browser.open(write_report("guard", "run", "dart-smi", "--arch", "x64"))
        self.follow("#runs/dart/x64")
        self.follow("guard false-positive")
        self.look("guard")
        self.assertIn("Smi ◀ fooled the guard", self.text("table.slots"))

    def test_a_hostile_name_stays_text(self) -> None:
        image = FOLDER / "hostile.elf"
        walkcheck("build", "calls", "--arch", "x64", "--output", image)
        subprocess.run(["objcopy", "--redefine-sym", f"next={HOSTILE}", image], check=True)
        self.browser.open(write_report("hostile", "run", image, "--ignore-expectations"))
        self.assertIn("Failed", self.text(".banner"))
        self.follow("<img")
        self.assertIn("<script>alert(1)</script>\\x1b[31m+0x0", self.text("h1"))
        self.leave_by("Escape")
        self.assertEqual(self.rows("listing")[1][1], "push rbp")
        self.assertEqual(self.browser.evaluate("document.images.length"), 0)

    def test_a_merged_report_without_pictures_still_shows_stacks(self) -> None:
        shard = FOLDER / "shard.json"
        options = "--arch x64 --walker fp --ignore-expectations --format json".split()
        shard.write_text(walkcheck("run", "calls", *options))
        self.browser.open(write_report("merged", "merge", shard))
        self.follow("next+0x0")
        self.assertRegex(" ".join(self.rows("frames")[2]), r"#1 ✗ parse\+\S+ main\+")
        self.leave_by("Escape")
        self.assertIn("no listing", self.text("main"))

    def test_what_was_not_judged_and_the_programs_own_fault_are_shown(self) -> None:
        self.browser.open(write_report("caveats", "merge", "tests/report/caveats.json"))
        self.look("caveats")
        self.assertIn("10 walks (12.5%) partly-judged", self.text(".banner"))
        self.assertIn("3 faults excused", self.text(".banner"))
        self.assertEqual(self.rows("shares")[1][1].split("\n")[:2], ["100%*", "* 25.0% partly-judged"])
        page = self.text("main")
        self.assertEqual(page.count("switch<b>: its caller is not known"), 1)
        self.assertIn("Notes: no-eh-frame-hdr", page)
        self.follow("#runs/cfi/x64")
        self.assertIn("partly-judged 10", self.rows("runs")[1][1])
        self.follow("wrong-register")
        self.look("program")
        self.assertIn("At fault: the program", self.text("main"))
        self.assertNotIn("walked", self.text("main"))


if __name__ == "__main__":
    unittest.main()
