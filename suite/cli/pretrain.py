"""`zoo pretrain`."""

from typing import Annotated, Any

from typer import Option

import suite
from suite.cli.common import Device, Plugins, Results, working
from suite.cli.importing import with_import_options
from suite.runtime.files import DEFAULT_RESULTS
from suite.runtime.progress import console


@with_import_options
def pretrain(
    options: Any,
    hrrp: Annotated[str, Option(help="The encoder.", metavar="SPEC")] = "hrrp-base",
    data: Annotated[str | None, Option(help="Your own profiles, which need no labels.")] = None,
    split: Annotated[str | None, Option(help="Use only the training side of this split of --data.")] = None,
    steps: Annotated[int | None, Option(help="Default: 16,000, or 2,000 with --data.")] = None,
    families: Annotated[
        int | None, Option(help="Families of random meshes to solve. Default: 128, or none with --data.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="With --data, do not start from the encoder's own weights.")
    ] = False,
    seed: int = 0,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
) -> None:
    """Train an encoder without labels, and print the folder to give to --init. Repeat it to resume."""
    with working(plugin):
        folder = suite.pretrain(
            hrrp, data=data, split=split, steps=steps, families=families, from_scratch=from_scratch,
            seed=seed, device=device, results=results, options=options,
        )  # fmt: skip
    console.print(f"Fine-tune it with: zoo bench --hrrp {hrrp} --init {folder}", soft_wrap=True)
    print(folder)
