"""Making reports, and reading them as a user does."""

import os
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

from browser import Browser
from chromium import Chromium

BUILD = Path(os.environ["BUILD"])
FOLDER = BUILD / "browser"


def walkcheck(*arguments: str | Path) -> str:
    result = subprocess.run(
        [BUILD / "walkcheck", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode in (0, 1, 3), result.stderr
    return result.stdout


def write_report(name: str, *arguments: str | Path) -> Path:
    path = FOLDER / f"{name}.html"
    walkcheck(arguments[0], "--format", "html", "--output", path, *arguments[1:])
    return path


def compile_guest(name: str, sources: dict[str, str], *flags: str) -> Path:
    for file, text in sources.items():
        (FOLDER / file).write_text(text)
    compiler = "g++" if any(file.endswith(".cc") for file in sources) else "gcc"
    command = [f"x86_64-linux-gnu-{compiler}", "-Wa,--noexecstack", *flags, *sources, "-o", name]
    subprocess.run(command, cwd=FOLDER, check=True)
    return FOLDER / name


class Reader(unittest.TestCase):
    start_browser: Callable[[Path], Browser] = Chromium
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        FOLDER.mkdir(exist_ok=True)
        profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(profile.cleanup)
        cls.browser = cls.start_browser(Path(profile.name))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.browser.resize(1280, 800)

    def tearDown(self) -> None:
        if isinstance(self.browser, Chromium):
            self.assertEqual(self.browser.complaints, [])
            for url in self.browser.requests:
                self.assertRegex(url, r"^(data:|file:.*\.html$)")

    def text(self, selector: str) -> str:
        return str(self.browser.evaluate(f"document.querySelector('{selector}').innerText"))

    def count(self, selector: str) -> int:
        return int(self.browser.evaluate(f"document.querySelectorAll('{selector}').length"))

    def rows(self, table: str) -> list[list[str]]:
        script = f"[...document.querySelector('table.{table}').rows]"
        return list(self.browser.evaluate(f"{script}.map(r => [...r.cells].map(c => c.innerText))"))

    def leave(self, action: Callable[[], object]) -> None:
        self.browser.evaluate("void (window.left = document.querySelector('h1'))")
        action()
        self.browser.wait_until("!window.left.isConnected")

    def leave_by(self, key: str) -> None:
        self.leave(lambda: self.browser.press(key))

    def tab_to(self, part: str) -> None:
        """To the first thing with this in its address or its text."""
        for _ in range(200):
            self.browser.press("Tab")
            if part in self.browser.evaluate(
                "(e => e === document.body ? '' : `${e.hash} ${e.textContent}`)"
                "(document.activeElement)"
            ):
                return
        self.fail(f"the keyboard does not reach {part}")

    def follow(self, part: str) -> None:
        self.tab_to(part)
        self.leave_by("Enter")

    def click(self, selector: str, index: int = 0) -> None:
        link = f"[...document.querySelectorAll('{selector}')].at({index})"
        self.leave(lambda: self.browser.evaluate(f"(a => (a.focus(), a.click()))({link})"))

    def filter_by(self, words: str) -> None:
        for key in "/" + words:
            self.browser.press(key)

    def look(self, name: str) -> None:
        """Takes screenshots, and requires that the page does not scroll sideways."""
        for width in (400, 1280):
            self.browser.resize(width, 800)
            needed = self.browser.evaluate("document.documentElement.scrollWidth - innerWidth")
            self.assertLessEqual(needed, 0)
            self.browser.photograph(FOLDER / f"{name}-{width}.png")
