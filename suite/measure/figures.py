"""Measurements as a record stores them. Reading one needs no torch."""

from pydantic import BaseModel, ConfigDict

Interval = tuple[float, float]


class Part(BaseModel):
    # Fields that a later release adds survive being read and written by this one.
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class Cost(Part):
    """Counts are for one sample, latency for a batch of one, throughput and memory for `batch`.

    What depends on a device is None until it has been measured on one.
    """

    params: int
    macs: int
    executed_macs: int
    macs_by_op: dict[str, int]
    uncounted: list[str]
    device: str | None = None
    latency_ms: float | None = None
    latency_quartiles_ms: Interval | None = None
    batch: int | None = None
    throughput: float | None = None
    peak_memory_mb: float | None = None
    kernels: dict[str, str] = {}
    optimized_latency_ms: float | None = None  # through `zoo.optimize`, if that was asked for
    optimized_by: str | None = None
    contended: bool = False  # other programs took its cores, so the times are too long

    def untimed(self) -> "Cost":
        """The counts alone."""
        return Cost(
            **{name: getattr(self, name) for name, field in Cost.model_fields.items() if field.is_required()}
        )

    def with_optimized_of(self, other: "Cost") -> "Cost":
        return self.model_copy(update=other.model_dump(include={"optimized_latency_ms", "optimized_by"}))


class StressCurve(Part):
    """Test accuracy at each level of one disturbance, mildest first. `levels` are labels, in `unit`."""

    unit: str
    levels: list[str]
    accuracy: list[float]


class Stress(Part):
    """What `zoo stress` found. Only results of one `revision` are compared."""

    revision: int
    robustness: float
    curves: dict[str, StressCurve]
