"""What an import tells the user: notes on how it read the files, and how to settle an ambiguity."""

import re
from collections.abc import Iterable

from zoo.errors import ZooError


class Notes:
    def __init__(self) -> None:
        self._items: dict[str, dict[str, None]] = {}

    def __call__(self, text: str, items: Iterable[str] | None = None) -> None:
        """Record a sentence once. With `items`, `text` heads a list that later calls add to."""
        if (found := dict.fromkeys(items or ())) or items is None:
            self._items.setdefault(text, {}).update(found)

    def sentences(self) -> list[str]:
        whole = [f"{text}: {listing(items)}." if items else text for text, items in self._items.items()]
        return [re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text) for text in whole]  # no terminal codes from files


def listing(items: Iterable[object], most: int = 6) -> str:
    """'a, b, c and 7 more'."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more" * (len(texts) > most)


def stop(problem: str, *ways: str) -> ZooError:
    """The error, with the options that settle it. It names the command, since `zoo bench` lacks them."""
    return ZooError(f"{problem} Settle it with `zoo data import {'` or `'.join(ways)}`." if ways else problem)
