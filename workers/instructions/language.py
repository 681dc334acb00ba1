"""Tell a text's language by naive Bayes on langdetect's profiles.

langdetect's own detector draws n-grams at random, skips words in capitals and reads only a text's start. This one adds
up every n-gram of words from all over the text, so it needs no seed, and it is many times quicker.
"""

from __future__ import annotations

import json
import math
import struct
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat
from typing import NamedTuple

_WORDS_READ = 80
_LETTERS_READ = 24
_UNSEEN = 5e-5
"""The chance of an n-gram that a profile lacks, as in langdetect."""
_UNITS = 100
"""Scores are log-likelihoods, in whole hundredths."""
_DOUBT = 8 * _UNITS
"""A language that is this close to the best is not ruled out. That happens only with a few words."""
_DOUBT_IF_EXPECTED = 40 * _UNITS
"""A name or two, such as "albert einstein", can put another language nearly this far ahead."""


class _Profiles(NamedTuple):
    languages: list[str]
    scores: dict[str, int]
    """Each n-gram's scores, 32 bits to a language, so that one addition serves all languages."""


@cache
def profiles() -> _Profiles:
    languages, scores = [], defaultdict[str, int](int)
    for place, path in enumerate(sorted((files("langdetect") / "profiles").iterdir(), key=lambda path: path.name)):
        profile = json.loads(path.read_bytes())
        languages.append(profile["name"].partition("-")[0])
        for gram, count in profile["freq"].items():
            chance = count / profile["n_words"][len(gram) - 1]
            scores[gram] += round(_UNITS * math.log1p(chance / _UNSEEN)) << 32 * place
    return _Profiles(languages, scores)


def is_in(text: str, language: str, *, expected: bool = False) -> bool:
    """Whether the text is in the language with this ISO 639-1 code. A text without letters is in none.

    With `expected`, the language is the one that the model would use anyway, so only plain evidence rules it out.
    """
    words = text.split()
    words = list(dict.fromkeys(words[:: len(words) // _WORDS_READ + 1]))  # a repeat is no new evidence
    # Names, code and headings in Latin letters are usual in the texts of other scripts.
    others = [word for word in words if max(word[:_LETTERS_READ]) >= "\u0370" and word[len(word) // 2].isalpha()]
    if 2 * len(others) > len(words):
        words = others
    languages = profiles().languages
    total = sum(_score(word[:_LETTERS_READ].lower()) for word in words)
    scores = struct.unpack(f"<{len(languages)}I", total.to_bytes(4 * len(languages), "little"))
    its: int = max(score for name, score in zip(languages, scores, strict=True) if name == language)
    return its > 0 and its + (_DOUBT_IF_EXPECTED if expected else _DOUBT) >= max(scores)


@lru_cache(maxsize=8192)
def _score(word: str) -> int:
    padded = f" {''.join(map(_normalized, word))} "
    grams = [padded[at : at + size] for size in (1, 2, 3) for at in range(len(padded) - size + 1)]
    return sum(map(profiles().scores.get, grams, repeat(0)))


@lru_cache(maxsize=8192)
def _normalized(letter: str) -> str:
    from langdetect.utils.ngram import NGram

    return str(NGram.normalize(letter))
