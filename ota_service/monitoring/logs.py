"""Logs: one JSON object a line, without secrets.

Services log no header, query or body. What could still carry a secret, such as the text of a
library's exception, is masked here.
"""

import json
import logging
import re
import threading
import traceback
from collections.abc import Collection
from datetime import UTC, datetime

from ota_core.errors import InvalidInput
from ota_core.io.text import printable

MASK = "[hidden]"
_LEVELS = ("debug", "info", "warning", "error")
_MAX_TEXT = 2000
_SHORTEST_SECRET = 8  # masking a shorter one, such as a user name, would mask ordinary words
_SECRET_SHAPES = re.compile(
    r"-----BEGIN [A-Z0-9 -]{0,40}PRIVATE KEY-----.*?(?:-----END [A-Z0-9 -]{0,40}KEY-----|\Z)"
    r"|(?:(?<=Bearer )|(?<=Basic ))[\w.~+/=-]{8,}"
    r"|(?<=://)[^\s/@:]{0,100}:[^\s@]{1,200}(?=@)"
    r"|(?<=password=)[^\s&]+",
    re.DOTALL,
)
_LONG_CODE = re.compile(r"[\w+/=-]{40,}")


class JsonFormatter(logging.Formatter):
    """Adds `extra={"fields": {...}}` to the line. `secrets` may grow while the service starts."""

    def __init__(self, service: str, secrets: Collection[str]) -> None:
        super().__init__()
        self._service = service
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": self.masked(record.getMessage().strip()),
        }
        for name, value in getattr(record, "fields", {}).items():
            plain = value is None or isinstance(value, int | float)
            line.setdefault(name, value if plain else self.masked(str(value)))
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = self.summary(error)
            if cause := error.__cause__ or error.__context__:
                line["cause"] = self.summary(cause)
            frames = traceback.extract_tb(error.__traceback__)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)

    def masked(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, MASK)
        return _SECRET_SHAPES.sub(MASK, text)[:_MAX_TEXT]

    def summary(self, error: BaseException) -> str:
        """The first line alone: SQLAlchemy and pydantic quote their input on later ones."""
        first_line = self.masked(str(error)).partition("\n")[0]
        return f"{type(error).__name__}: {printable(_LONG_CODE.sub(MASK, first_line))}"


def start_logging(formatter: JsonFormatter, level: str) -> None:
    """Send all that the process has to say through `formatter`, to standard error."""
    if level.lower() not in _LEVELS:
        raise InvalidInput(f"PQOTA_LOG_LEVEL must be one of {', '.join(_LEVELS)}")
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    handler.setLevel(level.upper())
    # Libraries stay at `info` and above: below that they log headers and SQL parameters.
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.getLogger("ota_service").setLevel(level.upper())
    logging.getLogger("alembic").setLevel(logging.WARNING)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    logging.getLogger("uvicorn.error").addFilter(_is_news)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # its report of a failed write would quote the record unmasked
    threading.excepthook = _log_thread_crash


def _is_news(record: logging.LogRecord) -> bool:
    """Returning early is how a relay cuts a reply short, and it has logged why."""
    return record.msg != "ASGI callable returned without completing response."


def _log_thread_crash(crash: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("a thread crashed", exc_info=crash.exc_value)
