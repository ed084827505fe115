"""Input steps, in place of min-max scaling. They are part of a model, and imported on first use."""

from zoo.registry import register

for _name, _target, _summary in (
    ("db", "profiles:Decibels", "Decibels below the peak, down to a floor"),
    ("l2", "profiles:UnitNorm", "Amplitudes scaled to unit length"),
    ("power", "profiles:Power", "Amplitudes raised to a power, which lifts weak echoes"),
    ("complex", "profiles:ComplexParts", "Real and imaginary parts as channels"),
    ("align", "profiles:Align", "The profile's centroid moved to the middle cell"),
    ("resample", "profiles:Resample", "Another number of cells over the same window"),
    ("true-size", "clouds:TrueSize", "Clouds centred, but all on one scale"),
):
    register("input", _name, f"{__name__}.{_target}", summary=_summary)
