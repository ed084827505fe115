"""`zoo data rcs` and `zoo data simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from suite.runtime.files import check_writable
from suite.runtime.progress import console, progress
from zoo.errors import require


def rcs(
    profile: Annotated[str, typer.Option(help='Corners ρ,z in metres: "0,0 0.15,0 0.15,0.6 0,0.6".')],
    freq: Annotated[list[float], typer.Option(help="Frequency in hertz, such as 4e9. Repeat it for more.")],
) -> None:
    """Print a conducting body of revolution's complex echo as CSV, for aspects of 0 to 180°."""
    from suite.simulate.mom.solve import scattering

    aspects = range(181)
    with progress("Solving", len(freq)) as advance:
        echoes = scattering(profile, freq, aspects, advance=advance)
    print("frequency_hz,theta_deg,s_vv_re,s_vv_im,s_hh_re,s_hh_im")
    for column, frequency in enumerate(freq):
        for aspect, (vv, hh) in zip(aspects, echoes[..., column], strict=True):
            print(f"{frequency:.15g},{aspect},{vv.real:.6e},{vv.imag:.6e},{hh.real:.6e},{hh.imag:.6e}")


def simulate(
    file: Annotated[Path, typer.Argument(help="A TOML file of bodies, band and aspects.")],
    out: Annotated[
        Path | None, typer.Option(help="The dataset file. Default: FILE's name with .npz, here.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the dataset file if it exists.")] = False,
) -> None:
    """Make a dataset of range profiles and LiDAR clouds from your own bodies of revolution."""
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
