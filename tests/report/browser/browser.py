"""What the tests need of a browser."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 60


class Browser(ABC):
    """One tab."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def navigate(self, url: str) -> None: ...

    @abstractmethod
    def evaluate(self, script: str) -> Any:
        """The value of an expression, or of the promise that it gives."""

    @abstractmethod
    def press(self, key: str) -> None:
        """Tab, Enter, Escape or one character."""

    @abstractmethod
    def resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    def photograph(self, path: Path) -> None: ...

    def wait_until(self, condition: str) -> None:
        self.evaluate(
            f"new Promise(done => {{ const look = () => ({condition}) ? done() :"
            " setTimeout(look, 10); look(); })"
        )

    def open(self, path: Path, fragment: str = "") -> None:
        self.navigate("about:blank")
        self.navigate(path.resolve().as_uri() + fragment)
        self.wait_until("document.querySelector('h1')")
