"""The `meshwright` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .._core import __version__
from ..errors import Error
from . import assign, cache, plan, replay, show
from .options import join_negative_values

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status, which is 2 for bad input."""
    parser = argparse.ArgumentParser(
        prog="meshwright", description="Describe TPU slices and place work on them."
    )
    parser.add_argument("--version", action="version", version=f"meshwright {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (show, assign, plan, replay, cache):
        command.register(commands)
    args = parser.parse_args(join_negative_values(sys.argv[1:] if argv is None else argv))
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a letter of some name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args.run(args)
        sys.stdout.flush()
    except Error as error:
        print(f"meshwright: error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would flush again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"meshwright: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
