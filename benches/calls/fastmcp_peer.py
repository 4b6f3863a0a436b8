"""FastMCP in front of the benchmark's app, in its fastest configuration.

usage: fastmcp_peer.py OPENAPI_JSON APP_URL PORT
"""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP


def main(spec: str, app: str, port: str) -> None:
    client = httpx2.AsyncClient(base_url=app, trust_env=False)
    server = FastMCP.from_openapi(json.loads(Path(spec).read_text()), client=client)
    server.run(
        transport="http",
        host="127.0.0.1",
        port=int(port),
        stateless_http=True,
        json_response=True,
        show_banner=False,
        log_level="error",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
