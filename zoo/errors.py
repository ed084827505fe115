"""The error that means "the request is wrong", as opposed to a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class ZooError(ValueError):
    """A user's mistake. The message names the cause and the fix; the command line shows it alone."""


def unknown(what: str, name: str, choices: Iterable[str]) -> ZooError:
    """The error for a name that is not among `choices`, with the nearest one offered."""
    known = sorted(choices)
    near = get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{near[0]}'?" if near else ""
    return ZooError(f"Unknown {what} '{name}'.{hint} Choices: {', '.join(known) or 'none'}.")


def require(condition: object, message: str) -> None:
    """Raise `message` as a user's mistake unless `condition` holds."""
    if not condition:
        raise ZooError(message)


def first_line(error: BaseException) -> str:
    """Compilers and drivers write pages."""
    return f"{type(error).__name__}: " + str(error).strip().partition("\n")[0]
