"""`zoo data rcs` and `zoo data simulate`."""

import math
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from suite.runtime.files import check_writable
from suite.runtime.progress import console, progress
from zoo.errors import require

_MOST_STEPS = 36_001


def rcs(
    freq: Annotated[list[str], typer.Option(help="Hertz, such as 4e9, or FIRST:LAST:STEP. May be repeated.")],
    profile: Annotated[
        str | None, typer.Option(help='A body of revolution, as corners ρ,z in metres: "0,0 0.15,0 0,0.6".')
    ] = None,
    mesh: Annotated[Path | None, typer.Option(help="An STL, OBJ, PLY, OFF or glTF file.")] = None,
    theta: Annotated[str, typer.Option(help="Degrees from +z: a number, or FIRST:LAST:STEP.")] = "0:180:1",
    phi: Annotated[
        str | None, typer.Option(help="For a mesh, degrees from +x toward +y. Default: 0.")
    ] = None,
    scale: Annotated[float | None, typer.Option(help="The metres in a unit of the mesh. Default: 1.")] = None,
) -> None:
    """Print a conducting target's complex echo as CSV."""
    import numpy as np

    require((profile is None) != (mesh is None), "Give either --profile or --mesh.")
    require(mesh or (phi is None and scale is None), "--phi and --scale belong to --mesh.")
    frequencies = np.concatenate([_values("--freq", text) for text in freq])
    angles = {"theta_deg": _values("--theta", theta)}
    if mesh:
        from suite.simulate.rays.solve import mesh_scattering

        angles["phi_deg"] = _values("--phi", phi or "0")
        grid = np.meshgrid(*angles.values(), indexing="ij", sparse=True)
        with progress("Solving", np.broadcast(*grid).size) as advance:
            echoes = mesh_scattering(
                mesh, frequencies, *grid, scale=1 if scale is None else scale, advance=advance
            )
    else:
        from suite.simulate.mom.solve import scattering

        with progress("Solving", len(frequencies)) as advance:
            echoes = scattering(str(profile), frequencies, angles["theta_deg"], advance=advance)
    print(f"frequency_hz,{','.join(angles)},s_vv_re,s_vv_im,s_hh_re,s_hh_im")
    amplitudes = np.moveaxis(echoes, -1, 0).reshape(-1, 2)
    for place, (vv, hh) in zip(product(frequencies, *angles.values()), amplitudes, strict=True):
        parts = (f"{part:.6e}" for part in (vv.real, vv.imag, hh.real, hh.imag))
        print(*(f"{number:.15g}" for number in place), *parts, sep=",")


def _values(option: str, text: str) -> Any:
    from suite.simulate.description import steps

    try:
        numbers = [float(part) for part in text.split(":")]
    except ValueError:
        numbers = []
    require(
        len(numbers) in (1, 3) and all(map(math.isfinite, numbers)) and min(numbers[2:], default=1) > 0,
        f"{option} takes a number, or FIRST:LAST:STEP with a step above 0, not '{text}'.",
    )
    first, last, step = numbers if len(numbers) == 3 else (*numbers, *numbers, 1)
    return steps(first, last, step, _MOST_STEPS).round(9)


def simulate(
    file: Annotated[Path, typer.Argument(help="A TOML file of bodies, band and aspects.")],
    out: Annotated[
        Path | None, typer.Option(help="The dataset file. Default: FILE's name with .npz, here.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the dataset file if it exists.")] = False,
) -> None:
    """Make a dataset of range profiles and LiDAR clouds from your own meshes or bodies of revolution."""
    from suite.data.npz import save_dataset
    from suite.simulate import bodies

    require(file.is_file(), f"{file} is not a file. Give a TOML file that describes the bodies.")
    out = out or Path(f"{file.stem}.npz")
    require(out.suffix == ".npz", f"{out}: a dataset file's name ends in .npz.")
    check_writable(out, force)
    dataset = bodies.simulate(file)
    save_dataset(dataset, out, force)
    shapes = " and ".join(f"{key} {array.shape}" for key, array in dataset.modalities.items())
    console.print(f"Wrote {out}: {', '.join(dataset.classes)}, with {shapes}.", soft_wrap=True)
