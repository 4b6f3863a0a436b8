"""A client with no elicitation gets a write through, by a person at a real terminal."""

import json
import os
import pty
import select
import subprocess
import urllib.request
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import pytest
from mcp import Client, StdioServerParameters

from conftest import BINARIES, WORKSPACE, Shop

SPARDA = str(BINARIES / "cargo-sparda")
SIGN_IN = "Bearer demo-harbour"
BEFORE = "Use the side door"
# On a terminal, this would erase its own line and show another request.
DISGUISED = "Ring twice\x1b[2K\r\x9b1A\u202eRequest GET /health"

pytestmark = pytest.mark.anyio


@dataclass(frozen=True)
class Desk:
    """Where a person and their agent work: one server's command, and the environment of both."""

    server: list[str]
    folder: Path
    env: dict[str, str]


@pytest.fixture(params=["serve", "proxy"])
def desk(request: pytest.FixtureRequest, shop: Shop, tmp_path: Path) -> Desk:
    env = {k: v for k, v in os.environ.items() if not k.startswith("SPARDA_")}
    env |= {"SPARDA_STATE_DIR": str(tmp_path), "SPARDA_KEY": shop.key}
    (tmp_path / "headers").write_text(f"Authorization: {SIGN_IN}\n")
    if request.param == "serve":
        return Desk(["serve"], tmp_path, env | {"SPARDA_URL": f"{shop.origin}/mcp"})
    # Nothing names the proxy's port: `approve` has to find it.
    manifest = str(WORKSPACE / "examples/shop/Cargo.toml")
    return Desk(["proxy", shop.origin, "--manifest-path", manifest], tmp_path, env)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_write_waits_for_a_yes(shop: Shop, desk: Desk, mode: str) -> None:
    async with connect(desk, mode) as client:
        token = await preview(client, DISGUISED)
        assert (await confirm(client, token))["state"] == "awaiting_approval"

        approve(desk, "", "Left")
        assert (await confirm(client, token))["state"] == "awaiting_approval"
        assert note(shop) == BEFORE

        screen = approve(desk, "y", "Approved")
        assert note(shop) == BEFORE
        assert (await confirm(client, token))["status"] == 200
        assert note(shop) == DISGUISED

    assert "patch_orders_by_id" in screen
    assert "PATCH /api/v1/orders/30005" in screen
    assert r"Ring twice\u001b" in screen
    assert not {"\x1b", "\x9b", "\u202e"} & set(screen)
    assert "\r" not in screen.replace("\r\n", "")


async def test_a_no_burns_the_token(shop: Shop, desk: Desk) -> None:
    async with connect(desk, "auto") as client:
        token = await preview(client, "Ring twice")
        await confirm(client, token)
        approve(desk, "n", "Declined")
        assert (await confirm(client, token))["state"] == "declined"
        with terminal(desk, "approve") as screen:
            screen.read_until("Nothing is waiting")

    assert note(shop) == BEFORE


async def test_only_what_waits_is_asked_about(desk: Desk) -> None:
    async with connect(desk, "auto") as client:
        await preview(client, "Abandoned")
        with terminal(desk, "approve") as screen:
            screen.read_until("yet to call sparda_confirm")

        await confirm(client, await preview(client, "Ring twice"))
        shown = approve(desk, "", "Left")

    assert "1 of 1" in shown
    assert f'note: from "{BEFORE}" to "Ring twice"' in shown


async def test_a_long_request_is_one_key_away(desk: Desk) -> None:
    desk.env["PAGER"] = "cat"
    async with connect(desk, "auto") as client:
        await confirm(client, await preview(client, "Ring twice. " * 5000 + "Finally"))
        with terminal(desk, "approve") as screen:
            screen.read_until("leave it waiting:")
            assert screen.shown.count(b"\n") < 24
            screen.type("s")
            screen.read_until("Finally")
            screen.shown = screen.shown.partition(b"Finally")[2]
            screen.read_until("leave it waiting:")
            screen.type("n")
            screen.read_until("Declined")


async def test_a_pipe_cannot_approve(desk: Desk) -> None:
    async with connect(desk, "auto") as client:
        token = await preview(client, "Ring twice")
        # The command may exit before its input is written, which only `subprocess` tolerates.
        piped = await anyio.to_thread.run_sync(
            lambda: subprocess.run(
                [SPARDA, "approve"],
                input=b"y\n",
                check=False,
                cwd=desk.folder,
                env=desk.env,
                capture_output=True,
            )
        )
        assert (piped.returncode, b"needs a terminal" in piped.stderr) == (1, True)
        assert (await confirm(client, token))["state"] == "awaiting_approval"


async def test_tools_shows_the_review_before_it_writes(shop: Shop, desk: Desk) -> None:
    words = ["orders", "patch_orders_by_id", "--arg", "id=30005", "--arg", "body.note=42"]
    async with connect(desk, "auto"):
        with terminal(desk, "tools", *words) as screen:
            screen.read_until("Approve?")
            assert f'note: from "{BEFORE}" to "42"' in screen.shown.decode()
            assert note(shop) == BEFORE
            screen.type("y")
            screen.read_until('"proof"')

    assert note(shop) == "42"


@asynccontextmanager
async def connect(desk: Desk, mode: str) -> AsyncIterator[Client]:
    server = StdioServerParameters(command=SPARDA, args=desk.server, cwd=desk.folder, env=desk.env)
    async with Client(server, mode=mode) as client:
        yield client


async def preview(client: Client, text: str) -> str:
    result = await client.call_tool("patch_orders_by_id", {"id": 30005, "body": {"note": text}})
    return str(result.structured_content["confirm"])


async def confirm(client: Client, token: str) -> dict[str, Any]:
    return dict((await client.call_tool("sparda_confirm", {"token": token})).structured_content)


def note(shop: Shop) -> str:
    url = f"{shop.origin}/api/v1/orders/30005"
    request = urllib.request.Request(url, headers={"Authorization": SIGN_IN})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return str(json.load(response)["note"])


@dataclass
class Screen:
    descriptor: int
    shown: bytes = b""

    def read_until(self, text: str) -> None:
        while text.encode() not in self.shown:
            assert select.select([self.descriptor], [], [], 60)[0], self.shown
            try:
                self.shown += os.read(self.descriptor, 4096)
            except OSError:
                pytest.fail(f"it ended without showing {text!r}: {self.shown!r}")

    def type(self, line: str) -> None:
        os.write(self.descriptor, f"{line}\n".encode())


@contextmanager
def terminal(desk: Desk, *words: str) -> Iterator[Screen]:
    """Runs a command on a pseudo-terminal, and expects it to succeed."""
    ours, its = pty.openpty()
    command = [SPARDA, *words, "--color", "never"]
    process = subprocess.Popen(
        command, stdin=its, stdout=its, stderr=its, cwd=desk.folder, env=desk.env
    )
    os.close(its)
    try:
        yield Screen(ours)
        assert process.wait(60) == 0
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def approve(desk: Desk, answer: str, outcome: str) -> str:
    with terminal(desk, "approve") as screen:
        screen.read_until("leave it waiting:")
        screen.type(answer)
        screen.read_until(outcome)
    return screen.shown.decode()
