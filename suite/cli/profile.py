"""`zoo profile`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import suite
from suite.cli.common import AsJson, Device, Fuse, Hrrp, Optimize, Pc, Plugins, print_json, working
from zoo.errors import require


def profile(
    hrrp: Hrrp = None,
    pc: Pc = None,
    fuse: Fuse = None,
    classes: Annotated[int, Option(help="Number of classes.")] = 3,
    length: Annotated[int, Option(help="Range cells in a profile.")] = 512,
    channels: Annotated[int, Option(help="Channels of a profile.")] = 1,
    points: Annotated[int, Option(help="Points in a cloud.")] = 256,
    device: Device = "auto",
    results: Annotated[Path | None, Option(help="Measure this folder's runs instead.", metavar="DIR")] = None,
    optimize: Optimize = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Parameters, FLOPs, latency and memory, with no training."""
    if results:
        require(
            not (hrrp or pc or fuse),
            "--results measures the stored runs' own models: leave out the encoders.",
        )
        return _profile_stored(results, device, optimize, plugin, as_json)
    with working(plugin):
        cost = suite.profile(
            hrrp, pc, fuse, classes=classes, length=length, channels=channels, points=points, device=device,
            optimize=optimize,
        )  # fmt: skip
    if as_json:
        return print_json(cost)
    from suite.measure.figures import Cost
    from suite.report.columns import cost_table
    from suite.report.terminal import print_table
    from suite.runs.records import ModelSpecs

    print_table(cost_table(str(ModelSpecs(hrrp=hrrp, pc=pc, fuse=fuse)), Cost(**cost)))


def _profile_stored(
    results: Path, device: str, optimize: bool, plugins: list[Path] | None, as_json: bool
) -> None:
    from suite.report.columns import board_table
    from suite.report.rows import make_boards, read_runs
    from suite.report.terminal import print_table
    from suite.runs.timings import measure_runs
    from suite.runtime.device import pick_device

    with working(plugins):
        runs = measure_runs(read_runs(results), pick_device(device), again=True, optimize=optimize)
    require(runs, f"{results} holds no run that can be measured.")
    if as_json:
        return print_json([run.record.model_dump(mode="json") for run in runs])
    for board in make_boards(runs, runs[0].record.cost.device):
        print_table(board_table(board))
