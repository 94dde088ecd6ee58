"""Find classes by name, kind or id."""

import unicodedata
from typing import Any


def matches(row: dict[str, Any], words: str) -> bool:
    """Whether each word is part of the name of a class or of its kind, or is one of its ids. `row` is a listing's."""
    text, ids = _plain(f"{row['name']} {row['kind_name']}"), [str(item) for item in (row["id"], *row["aliases"])]
    return all(word in text or word.lstrip("#") in ids for word in _plain(words).removeprefix("class ").split())


def _plain(text: str) -> str:
    """Without case and accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
