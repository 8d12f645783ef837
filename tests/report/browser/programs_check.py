"""Reports of real programs: coverage, names, warnings and size."""

import json
import subprocess
from pathlib import Path

from reader import FOLDER, Reader, compile_guest, walkcheck, write_report


def assembly(name: str, body: str) -> str:
    start = f".type {name},@function\n{name}: .cfi_startproc"
    return f"{start}\n{body}\n.cfi_endproc\n.size {name},.-{name}\n"


# The three pushes have no rules, so +0x1 to +0x5 are wrong.
WRONG = "push %rcx\npush %rcx\npush %rcx\npop %rcx\npop %rcx\npop %rcx\nret"
BRANCHES = """void bad(void); volatile int sink;
void never_called(void) { sink = 1; }
void half(int n) { if (n > 5) sink = 2; }
int main(int count, char **words) { half(count); bad(); return count > 2 ? 7 : 0; }
"""
LONG_NAMES = """#include <map>
#include <string>
using Index = std::map<std::string, std::map<std::string, int>>;
namespace app { template <class T> __attribute__((noinline)) int drain(T *) { return 0; }
template <class T> __attribute__((noinline)) int outer(T *index) { return drain(index); } }
int main() { return app::outer<Index>(nullptr); }
"""
IN_VIEW = """(box => box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth)
(document.querySelector('table.frames').getBoundingClientRect())"""


class Programs(Reader):
    program: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        sources = {"branches.c": BRANCHES, "bad.s": ".globl bad\n" + assembly("bad", WRONG)}
        cls.program = compile_guest("branches", sources, "-g", "-static")

    def open_run(self, name: str, *options: str | Path) -> None:
        self.browser.open(write_report(name, "run", self.program, *options))

    def test_coverage_marks_an_unreached_branch_and_an_uncalled_function(self) -> None:
        options = ["--only", "half,never_called", "--coverage"]
        self.open_run("coverage", *options)
        run = json.loads(walkcheck("run", self.program, *options, "--format", "json"))["runs"][0]
        checked, whole = (sum(f[k] for f in run["coverage"]) for k in ("checked", "instructions"))
        self.assertIn(f"{100 * checked / whole:.1f}%, or {checked} of {whole}", self.text("main"))
        self.follow("#functions")
        self.look("coverage")
        rows = {row[0]: row for row in self.rows("functions")}
        self.assertEqual(rows["never_called"][2], "never reached")
        self.assertRegex(rows["half"][2], "not checked: 0x")
        self.follow("/half")
        self.look("half")
        self.assertEqual(self.count("tr.unreached"), 1)

    def test_the_command_is_reached_copied_whole_and_refuses_another_run(self) -> None:
        given = FOLDER / "given.txt"
        given.write_text("x" * 50)
        source = "#include <stdio.h>\nvoid bad(void); int main(){ while (getchar() > 0); bad(); }"
        program = compile_guest("reads", {"reads.c": source}, "bad.s", "-static")
        options = ["--only", "bad", "--stdin", str(given), "--", "two  spaces"]
        self.browser.open(write_report("reads", "run", program, *options))
        self.follow("bad+0x1")
        self.tab_to("explain --step")
        self.tab_to("Copy")
        self.browser.press("Enter")
        self.assertEqual(self.text(".command button"), "Copied")
        command = self.browser.evaluate("getSelection().toString()")
        self.assertIn("'two  spaces'", command)
        self.assertIn(command, walkcheck("run", program, *options))
        self.assertIn("bad+0x1", subprocess.check_output(command, shell=True, text=True))
        given.write_text("x" * 49)
        replay = subprocess.run(command, shell=True, capture_output=True, text=True)
        self.assertIn("no longer the finding", replay.stderr)

    def test_long_names_are_readable_and_leave_both_stacks_on_the_first_screen(self) -> None:
        program = compile_guest("names", {"names.cc": LONG_NAMES})
        options = ["--only", "*drain*", "--walker", "fp"]
        self.browser.open(write_report("names", "run", program, *options))
        self.follow("app::drain<…>(std::map<…>*)+0x0")
        self.look("names")
        self.assertRegex(self.rows("frames")[2][1], r"app::outer<.*\+0x")
        self.assertIn("skipped app::outer<…>(std::map<…>*)", self.text(".cause"))
        for width in (400, 1280):
            self.browser.resize(width, 800)
            self.assertTrue(self.browser.evaluate(IN_VIEW))

    def test_each_instruction_of_a_finding_has_its_own_picture(self) -> None:
        self.open_run("offsets", "--only", "bad")
        self.follow("bad+0x1")
        self.look("advice")
        self.assertTrue(self.browser.evaluate(IN_VIEW))
        self.leave_by("Escape")
        self.follow("//0x4")
        self.assertEqual(self.text("h1"), "bad+0x4: pop rcx")
        self.assertIn("bad+0x4", self.text("tr.marked"))
        command = self.text("code").split()[1:]
        picture = json.loads(walkcheck(*command, "--format", "json"))
        self.assertEqual(picture["at"], "bad+0x4")

    def test_two_local_functions_of_one_name_are_two(self) -> None:
        sources = {"main.c": "void one(void), two(void); int main(){ one(); two(); }"}
        for name, body in (("one", "nop\nret"), ("two", WRONG)):
            caller = f".globl {name}\n" + assembly(name, "jmp helper")
            sources[f"{name}.s"] = f'.file "{name}.s"\n' + assembly("helper", body) + caller
        program = compile_guest("twins", sources)
        self.browser.open(write_report("twins", "run", program, "--only", "helper"))
        self.follow("#runs")
        self.follow("helper (one.s")
        self.assertEqual([row[-1] for row in self.rows("listing")[1:]], ["✓ exact"] * 2)
        self.leave_by("Escape")
        self.follow("helper (two.s")
        self.assertEqual(self.count("td.bad"), 5)

    def test_a_stripped_library_is_split_into_functions(self) -> None:
        source = "".join(f"static int f{i}(int n) {{ return n + {i}; }}\n" for i in range(40))
        source += "int all(int n) { return " + "+".join(f"f{i}(n)" for i in range(40)) + "; }"
        compile_guest("libbare.so", {"bare.c": source}, "-shared", "-fPIC", "-s")
        main = {"user.c": "int all(int); int main() { return !all(1); }"}
        library = str(FOLDER.resolve() / "libbare.so")
        program = compile_guest("user", main, "-Wl,--no-as-needed", library)
        options = ["--within", "all", "--read", library]
        self.browser.open(write_report("stripped", "run", program, *options))
        self.follow("#runs")
        self.follow("#functions")
        self.assertEqual(len(self.rows("functions")), 1 + 41)

    def test_a_failed_run_that_ended_early_says_both(self) -> None:
        source = {"spin.c": "void bad(void); int main() { for (bad();;); }"}
        program = compile_guest("spin", source, "bad.s", "-static")
        limit = ["--max-steps", "100000"]
        self.browser.open(write_report("early", "run", program, "--within", "main", *limit))
        self.look("early")
        self.assertRegex(self.text(".banner"), r"(?s)Failed, and Incomplete.*step limit of 100000")
        self.browser.open(write_report("early", "run", program, "--only", "main", *limit))
        self.assertEqual(self.count("td.good"), 0)
        self.assertIn("incomplete", self.rows("shares")[1][1])

    def test_the_banner_has_the_text_reports_warnings(self) -> None:
        for warning, *options in (
            ("exited with status 7", "--", "a", "b"),
            ("Shard 1/2", "--shard", "1/2"),
            ("survival-only", "--corrupt", "1"),
            ("not every instruction was checked", "--every", "2"),
        ):
            self.open_run("warnings", "--only", "half", *options)
            self.assertIn(warning, self.text(".banner"))
        self.follow("#runs")
        self.follow("/half")
        self.assertIn("passed over by sampling", self.text("main"))

    def test_the_banner_names_unmet_expectations_and_baselined_findings(self) -> None:
        scenario = FOLDER / "unmet.wk"
        scenario.write_text("func main\n  work 1\n\nexpect cfi truncated in main body\n")
        self.browser.open(write_report("unmet", "run", scenario, "--arch", "x64", "-w", "cfi"))
        self.assertRegex(self.text(".banner"), r"(?s)1 expectation not met.*unmet\.wk:4")
        known = FOLDER / "known"
        walkcheck("run", self.program, "--only", "bad", "--write-baseline", known)
        self.open_run("known", "--only", "bad", "--baseline", known)
        self.assertRegex(self.text(".banner"), r"Passed.*\d in the baseline")
        self.assertIn("Findings that the baseline accepts", self.text("main"))

    def test_a_long_list_is_filtered_and_kept_and_explains_missing_pictures(self) -> None:
        names = [f"wrong{i}" for i in range(230)]
        text = "".join(f".globl {n}\n" + assembly(n, "push %rcx\npop %rcx\nret") for n in names)
        calls = "".join(f"void {name}(void); {name}();" for name in names)
        program = compile_guest("many", {"many.s": text, "calls.c": f"int main() {{ {calls} }}"})
        self.browser.open(write_report("many", "run", program, "--only", "wrong*"))
        self.tab_to("Show more")
        self.browser.press("Enter")
        self.browser.evaluate("scrollTo(0, document.body.scrollHeight)")
        place = self.browser.evaluate("scrollY")
        self.assertGreater(place, 2000)
        self.click("li a", -1)
        self.assertIn("at most 200", self.text(".no-picture"))
        self.assertRegex(self.rows("frames")[2][1], r"main\+")
        self.leave(lambda: self.browser.evaluate("history.back()"))
        self.assertEqual(self.browser.evaluate("scrollY"), place)
        self.assertIn("wrong229", self.browser.evaluate("document.activeElement.text"))
        self.filter_by("WRONG22")
        self.look("filter")
        self.assertEqual(self.count("li a"), 11)

    def test_a_link_finds_the_same_finding_in_another_report_or_says_that_it_cannot(self) -> None:
        self.open_run("narrow", "--only", "bad")
        self.follow("bad+0x1")
        title, fragment = self.text("h1"), self.browser.evaluate("location.hash")
        wide = write_report("wide", "run", self.program, "--within", "main", "--walker", "fp,cfi")
        self.browser.open(wide, fragment)
        self.assertEqual(self.text("h1"), title)
        self.assertIn("cfi on x64", self.text("main"))
        for missing in (fragment.replace("/bad/", "/half/"), "#finding/0/0", "#%"):
            self.browser.open(wide, missing)
            self.assertEqual(self.text("h1"), "Not in this report")

    def test_an_audit_gives_its_reasons_suggestions_and_pictures(self) -> None:
        source = ".globl bad, jumpy\n" + assembly("bad", WRONG)
        source += assembly("jumpy", "ret\ninc %eax\nret")
        library = compile_guest("audited.o", {"audited.s": source}, "-c")
        run = json.loads(walkcheck("audit", library, "--format", "json"))["runs"][0]
        (reason,) = (gap["reason"] for f in run["coverage"] for gap in f.get("stretches", []))
        self.browser.open(write_report("audit", "audit", library, "--suggest"))
        self.look("audit")
        self.assertIn(f"2 instructions not reached: {reason}", self.text("main"))
        self.follow("bad+0x1")
        self.assertIn("bad+0x1", self.text("tr.marked"))
        self.assertIn("bad+0x1", walkcheck(*self.text("code").split()[1:]))
        self.leave_by("Escape")
        self.look("suggestion")
        self.assertIn(".cfi_", self.text(".suggestion .good"))
        self.leave_by("Escape")
        self.follow("/jumpy")
        self.assertIn(reason, self.text("tr.unreached"))
