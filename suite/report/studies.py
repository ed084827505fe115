"""What `zoo bench` says of a run's trials and its task, beside its board."""

from statistics import fmean

from suite.report.columns import NOT_MEASURED, percent
from suite.report.table import Table
from suite.runs.records import Record
from zoo.specs import format_spec


def trials_table(record: Record) -> Table:
    cells = [
        [
            f"{trial.number}{'*' * (trial.number == record.best_trial)}",
            format_spec("", trial.settings).lstrip(":") or "the defaults",
            trial.state,
            str(trial.epochs),
            percent(trial.val_accuracy),
            NOT_MEASURED if trial.val_loss is None else f"{trial.val_loss:.3f}",
        ]
        for trial in record.trials or ()
    ]
    title = f"Trials of seed {record.seed}" + (f", fold {record.fold}" if record.fold else "")
    header = ["#", "Settings", "State", "Epochs", "Validation accuracy %", "Loss"]
    return Table(title, header, cells, ["* the winner."], text_columns=3)


def findings_notes(records: list[Record]) -> list[str]:
    if "unknown_rejected" not in records[0].findings:
        return []
    passed, rejected = (
        fmean(r.findings[key] for r in records) for key in ("known_accepted", "unknown_rejected")
    )
    return [
        f"The threshold passes {passed:.1%} of known samples, and rejects {rejected:.1%} of unknown ones."
    ]
