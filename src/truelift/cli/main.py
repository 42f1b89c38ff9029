"""The entry point: errors become messages, and outcomes exit statuses."""

import os
import signal
import sys
import threading
from collections.abc import Sequence

from truelift.cli.arguments import parse
from truelift.errors import TrueliftError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files go too
    try:
        from truelift.cli import commands

        status: int = getattr(commands, options.pop("command"))(**options)
        sys.stdout.flush()
    except TrueliftError as error:
        _complain(str(error))
        return BAD_INPUT
    except MemoryError:
        _complain("Out of memory. Give `run` a lower --memory-limit.")
        return BAD_INPUT
    except KeyboardInterrupt:
        _complain("Interrupted. Earlier results are unchanged.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return PIPE_CLOSED
    return status


def _complain(message: str) -> None:
    from truelift.cli.output import say

    say(f"truelift: {message}", sys.stderr)
