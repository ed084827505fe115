"""`zoo list`."""

from typing import Annotated, Any

from typer import Argument

from suite.cli.common import AsJson, Plugins, print_json, working
from suite.report.table import Table
from suite.report.terminal import print_table
from suite.studies.presets import presets
from zoo.plugins import broken
from zoo.registry import KINDS, Entry, entries


def list_registered(
    kind: Annotated[str | None, Argument(help=f"One of {', '.join(KINDS)}, presets.")] = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """What is registered, from where, and its paper."""
    if kind in ("preset", "presets"):
        titles = presets()
        listed_presets = [
            {"kind": "preset", "name": name, "summary": title} for name, title in titles.items()
        ]
        table = Table("presets (zoo run NAME)", ["Name", "What"], [list(pair) for pair in titles.items()], [])
        return print_json(listed_presets) if as_json else print_table(table)
    with working(plugin):
        found = {each: entries(each) for each in ([kind.lower()] if kind else KINDS)}
    if as_json:
        failures = [
            {"kind": "broken", "name": owner, "from": owner, "problem": why} for owner, why in broken.items()
        ]
        return print_json([_describe(entry) for listed in found.values() for entry in listed] + failures)
    for each, listed in found.items():
        cells = [
            [
                entry.name,
                entry.clash or entry.summary + " (approximation)" * entry.approximate,
                entry.paper,
                entry.owner.name,
            ]
            for entry in listed
        ]
        print_table(
            Table(f"{KINDS[each]}s (--{each})", ["Name", "What", "Paper", "From"], cells, [], text_columns=4)
        )
    if broken:
        print_table(
            Table("broken plugins", ["Plugin", "Reason"], [list(item) for item in broken.items()], [])
        )


def _describe(entry: Entry) -> dict[str, Any]:
    fields = {name: getattr(entry, name) for name in ("kind", "name", "summary", "paper", "approximate")}
    return fields | {"from": entry.owner.name, "problem": entry.clash or None}
