"""`zoo doctor`."""

from suite.cli.common import AsJson, Device, print_json, working
from suite.report.table import Table
from suite.report.terminal import print_table


def doctor(device: Device = "auto", as_json: AsJson = False) -> None:
    """Versions, the device, and which kernels are in use and why."""
    from suite.runtime.doctor import diagnose

    with working(None):
        report = diagnose(device)
    if as_json:
        return print_json(report)
    facts = [[name, number or "not installed"] for name, number in report["versions"].items()]
    facts += [["device", report["device"]], ["CUDA", report["cuda"]]]
    facts += [[f"broken plugin {owner}", why] for owner, why in report["broken_plugins"].items()]
    print_table(Table("Environment", ["", ""], facts, []))
    kernels = [[op, kernel["backend"], kernel["why"]] for op, kernel in report["kernels"].items()]
    print_table(Table("Kernels", ["Op", "Runs on", "Why"], kernels, [], text_columns=3))
