"""Settings from `PQOTA_*` variables. Entry points pass the environment in."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from ota_core.errors import InvalidInput
from ota_core.files import PRIVATE, write_atomically


class Settings:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self.secrets: set[str] = set()
        """Every secret handed out so far, for the log to mask."""

    def get(self, name: str) -> str | None:
        return self._environment.get(f"PQOTA_{name}") or None

    def require(self, name: str) -> str:
        if value := self.get(name):
            return value
        raise InvalidInput(f"PQOTA_{name} is not set")

    def flag(self, name: str) -> bool:
        value = (self.get(name) or "0").lower()
        if value not in ("0", "1", "false", "true"):
            raise InvalidInput(f"PQOTA_{name} must be 0 or 1")
        return value in ("1", "true")

    def whole_number(self, name: str, default: int) -> int:
        value = self.get(name) or str(default)
        if not re.fullmatch(r"[0-9]{1,15}", value):
            raise InvalidInput(f"PQOTA_{name} must be a whole number, not {value!r}")
        return int(value)

    def secret(self, name: str) -> str | None:
        """A value that may instead be kept in the file that `PQOTA_<name>_FILE` names."""
        path = self.get(f"{name}_FILE")
        if value := _secret_in(path, f"PQOTA_{name}_FILE") if path else self.get(name):
            self.secrets.add(value)
        return value

    def require_secret(self, name: str) -> str:
        if value := self.secret(name):
            return value
        raise InvalidInput(f"set PQOTA_{name} or PQOTA_{name}_FILE")

    def data_dir(self) -> Path:
        path = Path(self.require("DATA_DIR"))
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    def own_token(self) -> str:
        """This service's bearer token. Unless one is given, the first start generates it."""
        token = self.secret("TOKEN") or stored_token(self.data_dir() / "token")
        self.secrets.add(token)
        return token


def _secret_in(path: str, setting: str) -> str:
    try:
        value = Path(path).read_text().strip()
    except OSError as error:
        raise InvalidInput(f"{setting}: {path}: {error.strerror}") from None
    if not value:
        raise InvalidInput(f"{setting}: {path} is empty")
    return value


def stored_token(path: Path) -> str:
    if not path.exists():
        write_atomically(path, [secrets.token_urlsafe(32).encode()], mode=PRIVATE)
    return path.read_text().strip()
