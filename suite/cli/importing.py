"""`zoo data import`, and the options that every command which reads users' files shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

# The fields of ImportOptions, which `zoo --help` must not import: type, placeholder and help.
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "recipe": (Path, "FILE", "Read the files as this recipe says, and guess nothing."),
    "exclude": (list[str], "GLOB", "Leave out these files or folders. It can be given several times."),
    "variable": (str, "NAME", "The variable, or the sheet, that holds the profiles."),
    "label_column": (str, "COLUMN", "The labels: a name, a position from 1, 'last', or 1:10 if one-hot."),
    "angle_column": (str, "COLUMN", "The aspect angles: a name or a position."),
    "angle_unit": (str, "deg|rad", "The unit of the aspect angles."),
    "cell_columns": (str, "FIRST:LAST", "The columns that are range cells, such as 3:130 or 3:last."),
    "axis": (str, "rows|columns", "Whether each row or each column of a matrix is a profile."),
    "pattern": (str, "PATTERN", "How to read paths, with {class}, {angle}, {split}, {channel} and *."),
    "classes_from": (str, "variables", "Each variable or sheet holds the profiles of one class."),
    "channels": (
        str,
        "NAMES",
        "Polarisations, variables or ports to take as channels (HH,VV), or their count.",
    ),
    "domain": (str, "range|frequency", "Whether arrays hold profiles, or sweeps that need the inverse FFT."),
    "parts": (str, "re,im|db,deg|…", "What pairs of columns hold: re,im, or mag or db with deg or rad."),
    "scale": (str, "linear|db|unknown", "The scale of the profiles, in place of the inferred one."),
    "cell_size": (float, "METRES", "The length of a range cell."),
    "cells": (int, "N", "Cells a profile: sweeps are transformed to it, and shorter profiles padded."),
    "xyz": (str, "COLUMNS", "The three columns of coordinates (4:6, or headings), or the clouds' variable."),
    "bin_values": (int, "N", "The float32 values of each point in .bin files: 4 for KITTI."),
    "points": (int, "N", "Points a cloud."),
    "encoding": (str, "NAME", "The encoding of text files that are not Unicode, such as gbk."),
    "drop_conflicts": (bool, None, "Leave out the samples that are in several classes."),
}


def with_import_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the import options. Its parameter `options` receives them as an `ImportOptions`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        from suite.data.importing import ImportOptions

        command(options=ImportOptions(**{name: arguments.pop(name) for name in _OPTIONS}), **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(
                None,
                f"--{name.replace('_', '-')}",
                metavar=metavar,
                help=text,
                rich_help_panel="How to read the files",
            ),
            annotation=kind | None,
        )
        for name, (kind, metavar, text) in _OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return wrapper


@with_import_options
def import_data(
    path: Annotated[Path, typer.Argument(help="A file or a folder of profiles, sweeps or clouds.")],
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="The dataset file to write.")],
    options: Any,
    save_recipe: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="Also write the recipe, to edit and give to --recipe."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the outputs if they exist.")] = False,
) -> None:
    """Turn your own files into a dataset file, and say how they were read."""
    from suite.cli.data import print_summary
    from suite.data.importing import import_dataset
    from suite.data.npz import save_dataset
    from suite.runtime.files import atomic_file, check_writable
    from zoo.errors import require

    require(out.suffix == ".npz", f"{out}: a dataset file's name ends in .npz.")
    require(out.resolve() != path.resolve(), f"{out} is the file being imported. Choose another name.")
    for output in filter(None, (out, save_recipe)):
        check_writable(output, force)
    imported = import_dataset(path, options)
    for note in imported.notes:
        typer.echo(note)
    recipe = str(imported.dataset.described())
    typer.echo(f"\n# The recipe\n{recipe}")
    print_summary(imported.dataset)
    save_dataset(imported.dataset, out, force)
    if save_recipe:
        with atomic_file(save_recipe, force) as scratch:
            scratch.write_text(recipe, "utf-8")
    typer.echo(f"Wrote {out}")
