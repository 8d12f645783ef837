"""Headless Firefox, driven by Marionette on a port of its own choosing."""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from browser import PATIENCE_SECONDS, Browser

KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c"}
# Without names it cannot call home.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox(Browser):
    def __init__(self, profile: Path):
        program = shutil.which(os.environ.get("FIREFOX", "firefox"))
        if not program:
            sys.exit("firefox is not installed; FIREFOX can name another build")
        lines = (f'user_pref("{name}", {json.dumps(to)});\n' for name, to in PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        self.process = subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={**os.environ, "HOME": str(profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        port = profile / "MarionetteActivePort"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (port.exists() and port.read_text()):
            if time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError("Firefox did not start")
            time.sleep(0.05)
        address = ("127.0.0.1", int(port.read_text()))
        with socket.create_connection(address, PATIENCE_SECONDS) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")

    def close(self) -> None:
        self.stream.close()
        self.process.terminate()
        self.process.wait(PATIENCE_SECONDS)

    def receive(self) -> Any:
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, command: str, **parameters: Any) -> Any:
        request = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(request), request))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error}")
        return result.get("value") if result else None

    def navigate(self, url: str) -> None:
        self.call("WebDriver:Navigate", url=url)

    def evaluate(self, script: str) -> Any:
        return self.call("WebDriver:ExecuteScript", script=f"return {script}", args=[])

    def press(self, key: str) -> None:
        strokes = [{"type": kind, "value": KEYS.get(key, key)} for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self.call("WebDriver:PerformActions", actions=[keyboard])

    def resize(self, width: int, height: int) -> None:
        self.call("WebDriver:SetWindowRect", width=width, height=height)

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False)))
