"""Where logs go."""

import logging
import sys
from typing import Any


def logger() -> Any:
    """Left alone, structlog prints to stdout. A host program's own set-up is kept."""
    import structlog  # slow to load, and a run's own process rarely logs

    if not structlog.is_configured():
        structlog.configure(
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
                # Not the rich form, which shows local variables and so could show a password.
                structlog.dev.ConsoleRenderer(
                    colors=False, exception_formatter=structlog.dev.plain_traceback
                ),
            ],
            wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
            logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
        )
    return structlog.get_logger()
