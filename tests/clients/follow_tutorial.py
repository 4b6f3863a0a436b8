"""Follows docs/tutorial.md in the current folder, which holds its app. `.ci/install` runs this.

Each command runs on a terminal, and must print what the page shows, where `…` stands for anything.
"""

import json
import os
import pty
import re
import select
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

TUTORIAL = Path(__file__).resolve().parents[2] / "docs/tutorial.md"
SCRIPT = Path("shopping.js")
QUESTION = "Approve? [y/n] "
# The caller has done these, with its own paths.
INSTALLING = ("cargo install", "cargo add")


class App:
    """The app, which the tutorial starts more than once."""

    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.stop()
        self.process = subprocess.Popen(["cargo", "run"])
        url = urlsplit(json.loads(Path("sparda.json").read_text())["url"])
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((url.hostname, url.port)) == 0:
                    return
            time.sleep(0.2)
        raise SystemExit("error: the tutorial's app did not start")

    def stop(self) -> None:
        if self.process is not None:
            self.process.terminate()
            self.process.wait()


def main() -> None:
    app = App()
    try:
        for language, text in re.findall(
            r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.M | re.S
        ):
            follow(language, text, app)
    finally:
        app.stop()
    audited = map(json.loads, Path(".sparda/audit.jsonl").read_text().splitlines())
    statuses = [line["status"] for line in audited if line["event"] == "finished"]
    if statuses != [200, 200]:
        raise SystemExit(f"error: the tutorial's plan ended with {statuses}")


def follow(language: str, text: str, app: App) -> None:
    if language == "js":
        SCRIPT.write_text(text)
    elif language == "console":
        command, _, shown = text.removeprefix("$ ").partition("\n")
        printed = run(command)
        if not re.search(".*".join(map(re.escape, shown.split("…"))), printed, re.S):
            raise SystemExit(f"error: the tutorial shows\n{shown}\nbut it printed\n{printed}")
    elif language == "sh":
        for command in text.splitlines():
            if command == "cargo run":
                app.start()
            elif not command.startswith(INSTALLING):
                run(command)


def run(command: str) -> str:
    """Runs a command that must succeed, says yes to its question, and returns what it showed."""
    print(f"tutorial: {command}", flush=True)
    ours, its = pty.openpty()
    env = os.environ | {"NO_COLOR": "1"}
    process = subprocess.Popen(command, shell=True, stdin=its, stdout=its, stderr=its, env=env)
    os.close(its)
    shown = b""
    while more := read(ours):
        shown += more
        if shown.endswith(QUESTION.encode()):
            os.write(ours, b"y\n")
    # This also ends a command that has fallen silent, by hanging up on it.
    os.close(ours)
    printed = shown.decode().replace("\r\n", "\n")
    if process.wait(60) != 0:
        raise SystemExit(f"error: `{command}` failed\n{printed}")
    return printed


def read(terminal: int) -> bytes:
    """Empty once the command has ended, or has printed nothing for two minutes."""
    if not select.select([terminal], [], [], 120)[0]:
        return b""
    try:
        return os.read(terminal, 4096)
    except OSError:
        return b""


if __name__ == "__main__":
    main()
