"""The largest data that is taken."""

from zoo.errors import ZooError

MAX_BYTES = 16 * 2**30
MAX_CELLS = 65_536
MAX_CHANNELS = 64
MAX_POINTS = 65_536
MAX_CLASSES = 1_000


def check_size(path: object, claimed: int) -> None:
    if claimed > MAX_BYTES:
        raise ZooError(
            f"{path} claims {claimed / 2**30:,.0f} GiB of data, past the limit of {MAX_BYTES >> 30} GiB."
        )
