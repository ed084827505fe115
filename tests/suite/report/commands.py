"""Running `zoo` in this process, as a user would."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from suite.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def zoo(*arguments):
    out, err, code = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO(), 0
    with patch.object(sys, "argv", ["zoo", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code
    return Ran(code, out.buffer.getvalue().decode(), err.getvalue())


def board(results, *options):
    ran = zoo("leaderboard", "--results", results, *options)
    assert ran.code == 0, ran.err
    return ran.out
