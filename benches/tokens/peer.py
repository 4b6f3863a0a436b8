"""Gives FastMCP's search and code modes, at their defaults, the tools and tasks on stdin."""

import asyncio
import json
import re
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict

import fastmcp
from fastmcp import Client, FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server.transforms import Transform
from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool
from mcp.types import TextContent


class Discovery(TypedDict):
    texts: list[str]
    ranking: list[str]


Discover = Callable[[Client[Any], str], Awaitable[Discovery]]


async def main() -> None:
    given = json.load(sys.stdin)
    transcripts = [await transcript("search", BM25SearchTransform(), by_search, given)]
    if "--search-only" not in sys.argv:
        transcripts.append(await transcript("code mode", CodeMode(), by_code_mode, given))
    json.dump(transcripts, sys.stdout)


async def transcript(
    mode: str, transform: Transform, discover: Discover, given: dict[str, Any]
) -> dict[str, Any]:
    tools = [
        Tool(name=it["name"], description=it["description"], parameters=it["inputSchema"])
        for it in given["tools"]
    ]
    async with Client(FastMCP("store", tools=tools, transforms=[transform])) as client:
        return {
            "server": f"FastMCP {fastmcp.__version__} {mode}",
            "listing": [
                it.model_dump(by_alias=True, exclude_none=True) for it in await client.list_tools()
            ],
            "instructions": client.instructions or "",
            "discoveries": [await discover(client, it["request"]) for it in given["tasks"]],
        }


async def by_search(client: Client[Any], request: str) -> Discovery:
    texts = await call(client, "search_tools", {"query": request})
    return {"texts": texts, "ranking": [it["name"] for it in json.loads(texts[1] or "[]")]}


async def by_code_mode(client: Client[Any], request: str) -> Discovery:
    """Its search shows no arguments, so the first match's schema is fetched too."""
    texts = await call(client, "search", {"query": request})
    ranking = re.findall(r"^- (\w+)", texts[1], re.MULTILINE)
    if ranking:
        texts += await call(client, "get_schema", {"tools": ranking[:1]})
    return {"texts": texts, "ranking": ranking}


async def call(client: Client[Any], tool: str, arguments: dict[str, Any]) -> list[str]:
    result = await client.call_tool(tool, arguments)
    text = "".join(it.text for it in result.content if isinstance(it, TextContent))
    return [json.dumps(arguments, separators=(",", ":")), text]


if __name__ == "__main__":
    asyncio.run(main())
