"""Reports of scenarios: the way from the first table to a finding."""

import json
import subprocess

from firefox import Firefox
from reader import FOLDER, Reader, walkcheck, write_report

HOSTILE = "</script><img><script>alert(1)</script>\x1b[31m"


class MainPath(Reader):
    prefix = ""

    def test_the_keyboard_leads_from_the_table_to_a_finding(self) -> None:
        self.browser.open(write_report("calls", "run", "calls"))
        self.follow("#runs/fp/x64")
        self.look(self.prefix + "runs")
        self.follow("/next")
        self.look(self.prefix + "function")
        heading, first, second, body, *_ = self.rows("listing")
        fp, cfi = heading.index("fp"), heading.index("cfi")
        self.assertEqual(first[:3], ["+0x0", "push rbp", "prologue"])
        self.assertEqual([first[fp], second[fp], body[fp]], ["✗ missing-frame"] * 2 + ["✓ exact"])
        self.assertEqual(first[cfi], "✓ exact")

        self.follow("missing-frame")
        self.look(self.prefix + "finding")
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

        self.follow("#runs/fp/x64")
        self.filter_by("next")
        self.assertRegex(self.text("main"), r"plant and expect \(\d of \d+\)")


class MainPathInFirefox(MainPath):
    prefix = "firefox-"
    start_browser = Firefox


class Scenarios(Reader):
    def test_the_whole_corpus_is_small_and_adds_up(self) -> None:
        corpus = write_report("corpus", "run")
        self.assertLess(corpus.stat().st_size, 5_000_000)
        self.browser.open(corpus)
        self.look("overview")
        runs = json.loads(walkcheck("run", "--format", "json"))["runs"]
        self.assertIn(f"{sum(run['checked'] for run in runs)} walks", self.text(".banner"))
        heading, *rows = self.rows("shares")
        self.assertEqual(set(heading[1:]), {run["arch"] for run in runs})
        self.assertEqual({row[0] for row in rows}, {run["walker"] for run in runs})
        guarded = [run for run in runs if (run["walker"], run["arch"]) == ("dart", "x64")]
        heading, *rows = self.rows("guard")
        for outcome, count in ((row[0], row[heading.index("x64")]) for row in rows):
            self.assertEqual(int(count), sum(r.get("guard", {}).get(outcome, 0) for r in guarded))

    def test_a_false_positive_shows_what_fooled_the_guard(self) -> None:
        self.browser.open(write_report("guard", "run", "dart-smi", "--arch", "x64"))
        count = self.rows("guard")[3][1]
        self.follow("#guard/dart/x64/false-positive")
        self.assertEqual(self.text("h1"), "Guard false-positive: dart on x64")
        self.assertRegex(self.text("main p"), f"^{count} times?,")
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
        cell = self.rows("shares")[1][1]
        self.assertEqual(cell.split("\n")[:2], ["100%*", "* 25.0% partly-judged"])
        page = self.text("main")
        self.assertEqual(page.count("switch<b>: its caller is not known"), 1)
        self.assertIn("note: no-eh-frame-hdr", page)
        self.follow("#runs/cfi/x64")
        self.assertIn("partly-judged 10", self.rows("runs")[1][1])
        self.follow("wrong-register")
        self.look("program")
        self.assertIn("At fault: the program", self.text("main"))
        self.assertNotIn("walked", self.text("main"))
