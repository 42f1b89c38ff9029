"""The entry point: errors become messages, and outcomes exit statuses."""

import os
import signal
import sys
import threading
from collections.abc import Sequence

from truelift.cli.arguments import parser
from truelift.errors import TrueliftError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(parser().parse_args(arguments))
    from truelift.cli import commands
    from truelift.cli.output import say

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files go too
    try:
        status: int = getattr(commands, options.pop("command"))(**options)
        sys.stdout.flush()
    except TrueliftError as error:
        say(f"truelift: {error}", sys.stderr)
        return BAD_INPUT
    except MemoryError:
        say("truelift: Out of memory. Give `run` a lower --memory-limit.", sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        say("truelift: Interrupted. Earlier results are unchanged.", sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return PIPE_CLOSED
    return status
