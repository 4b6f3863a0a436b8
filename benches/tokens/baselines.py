"""Ranks the tools on stdin for its tasks by BM25 with stems, alone and with a language model."""

import json
import sys
from collections import Counter
from typing import Any

import numpy as np
from vectors import Model, Vectors, stem, words

STOP_WORDS = words(
    "a an the of to for from in on at by with as and or but if so than then it its this that "
    "these those there here i we you he she they me my our your his her their us them is am are "
    "was were be been do does did has have had can could will would should what which who when "
    "where how s please"
)
K1, B = 1.2, 0.75
# BM25's share beside the model's cosine.
LEXICAL = 0.2
SHOWN = 10


def main() -> None:
    given = json.load(sys.stdin)
    tools = given["tools"]
    requests = [task["request"] for task in given["tasks"]]
    lexical = bm25([text_of(tool) for tool in tools], requests)
    model = Model()
    meanings = model.embed([f"{' '.join(words(it['name']))}. {it['description']}" for it in tools])
    hybrid = model.embed(requests) @ meanings.T
    hybrid += LEXICAL * lexical / (lexical.max(axis=1, keepdims=True) + 1e-9)
    transcripts = []
    for name, scores in [("BM25 with stems", lexical), ("BM25 plus MiniLM", hybrid)]:
        best = np.argsort(-scores, axis=1, kind="stable")[:, :SHOWN]
        found = [{"texts": [], "ranking": [tools[at]["name"] for at in row]} for row in best]
        transcripts.append({"server": name, "discoveries": found})
    json.dump(transcripts, sys.stdout)


def text_of(tool: dict[str, Any]) -> str:
    arguments = tool["inputSchema"].get("properties", {})
    return " ".join([tool["name"], tool["description"], *arguments])


def bm25(documents: list[str], queries: list[str]) -> Vectors:
    counts = [Counter(terms(document)) for document in documents]
    sizes = np.array([count.total() for count in counts])
    damping = K1 * (1 - B + B * sizes / sizes.mean())
    scores = np.zeros((len(queries), len(documents)), np.float32)
    for row, query in enumerate(queries):
        for term in set(terms(query)):
            often = np.array([count[term] for count in counts])
            rarity = np.log((len(documents) + 1) / (np.count_nonzero(often) + 0.5))
            scores[row] += rarity * often / (often + damping)
    return scores


def terms(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


if __name__ == "__main__":
    main()
