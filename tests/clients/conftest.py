"""Starts the shop on loopback for a test, with its own port, keys and state."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

WORKSPACE = Path(__file__).resolve().parents[2]
BINARIES = WORKSPACE / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"


@dataclass(frozen=True)
class Shop:
    origin: str
    key: str


@pytest.fixture
def shop(tmp_path: Path) -> Iterator[Shop]:
    key = secrets.token_hex(24)
    # A developer's own settings must not point a test at a real database or service.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SPARDA_", "SHOP_"))}
    env |= {"SHOP_PORT": "0", "SPARDA_KEY": key, "SPARDA_STATE_DIR": str(tmp_path)}
    with subprocess.Popen([BINARIES / "shop"], env=env, stdout=subprocess.PIPE, text=True) as app:
        try:
            assert app.stdout is not None
            line = app.stdout.readline()
            assert line.startswith("listening on "), "the shop did not start"
            yield Shop(origin=line.split()[-1], key=key)
        finally:
            app.kill()


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"
