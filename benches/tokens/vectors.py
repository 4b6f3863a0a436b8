# /// script
# dependencies = [
#     "huggingface_hub",
#     "numpy",
#     "onnxruntime",
#     "snowballstemmer==2.2.0",
#     "tokenizers==0.23.3",
# ]
# ///
"""Makes the word vectors that search is built with, from the word list that is named."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime
import snowballstemmer
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BITS = 256
SEARCH = Path(__file__).parents[2] / "sparda-runtime/src/discovery/search"

Vectors: TypeAlias = NDArray[np.float32]


def main() -> None:
    listed = Path(sys.argv[1]).read_text(encoding="utf-8").split()
    # The synonyms have the words of the web that a spelling dictionary lacks.
    listed += re.findall(r"\w+", (SEARCH / "synonyms.txt").read_text(encoding="utf-8"))
    words = sorted({word for word in listed if re.fullmatch("[a-z]{3,}", word)})
    stemmer = snowballstemmer.stemmer("english")
    inflections = defaultdict(list)
    for word, vector in embed(words).items():
        inflections[stemmer.stemWord(word)].append(vector)
    stems = sorted(inflections)
    vectors = unit(np.array([np.mean(inflections[stem], axis=0) for stem in stems]))
    (SEARCH / "related/stems.txt").write_text("\n".join(stems) + "\n", encoding="utf-8")
    (SEARCH / "related/vectors.bin").write_bytes(signs(vectors))


def embed(words: list[str]) -> dict[str, Vectors]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    # Words of one length in tokens need no padding.
    batches = defaultdict(list)
    for at, word in enumerate(words):
        batches[at // 1024, len(tokenizer.encode(word).ids)].append(word)
    embedded: dict[str, Vectors] = {}
    for batch in batches.values():
        ids = np.array([tokenizer.encode(word).ids for word in batch])
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        embedded.update(zip(batch, unit(model.run(None, given)[0].mean(axis=1)), strict=True))
    return embedded


def signs(vectors: Vectors) -> bytes:
    """One bit for each axis. A random rotation has the principal axes share the bits evenly."""
    centred = vectors - vectors.mean(axis=0)
    principal = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :BITS]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS))).Q
    return bytes(np.packbits(centred @ principal @ rotation >= 0, axis=1).tobytes())


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), dtype=np.float32)


if __name__ == "__main__":
    main()
