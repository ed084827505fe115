"""Lists of records or of a board's rows, which a notebook shows as a table."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

_NAMING = (
    "id",
    "board",
    "rank",
    "name",
    "hrrp",
    "pc",
    "fuse",
    "data",
    "split",
    "protocol",
    "seed",
    "fold",
    "seeds",
)
_OPTIONS = ("task", "temporal", "aspect", "input", "loss", "init", "best_trial", "tied_with_best")
_COSTS = ("params", "macs", "latency_ms", "device")


class Records(list[dict[str, Any]]):
    """A plain list of dictionaries in all other ways."""

    def to_dataframe(self) -> "pandas.DataFrame":
        """A line for each, with its options, its scores and their intervals, and its cost."""
        import pandas

        return pandas.DataFrame([_flat(each) for each in self]).dropna(axis=1, how="all")

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html(index=False, na_rep="", float_format="{:.4g}".format, max_rows=200)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    known = record | record["model"]
    line = {key: known.get(key) for key in (*_NAMING, *_OPTIONS)} | record["overrides"]
    for metric, score in record["metrics"].items():
        low, high = record["intervals"][metric]
        spread = (record.get("spread") or {}).get(metric)
        line |= {metric: score, f"{metric}_sd": spread, f"{metric}_low": low, f"{metric}_high": high}
    return line | {key: record["cost"][key] for key in _COSTS}
