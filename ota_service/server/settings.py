"""Settings from `PQOTA_*` variables. Entry points pass the environment in."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from ota_core.config.units import parse_whole_number
from ota_core.errors import InvalidInput
from ota_core.io.files import PRIVATE, write_atomically
from ota_core.io.inputs import text_of

_MAX_SECRET_BYTES = 64 * 1024
_FLAGS = {"1": True, "true": True, "yes": True, "on": True}
_FLAGS |= {"0": False, "false": False, "no": False, "off": False}


class Settings:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self.secrets: set[str] = set()
        """Every secret handed out so far, for the log to mask."""

    def get(self, name: str) -> str | None:
        return self._environment.get(f"PQOTA_{name}", "").strip() or None

    def require(self, name: str) -> str:
        if value := self.get(name):
            return value
        raise InvalidInput(f"PQOTA_{name} is not set")

    def flag(self, name: str) -> bool:
        value = (self.get(name) or "0").lower()
        if value not in _FLAGS:
            raise InvalidInput(f"PQOTA_{name} must be 0 or 1")
        return _FLAGS[value]

    def whole_number(self, name: str, default: int) -> int:
        try:
            return parse_whole_number(self.get(name) or default)
        except InvalidInput as error:
            raise InvalidInput(f"PQOTA_{name}: {error}") from None

    def secret(self, name: str) -> str | None:
        """A value that may instead be kept in the file that `PQOTA_<name>_FILE` names."""
        path = self.get(f"{name}_FILE")
        try:
            value = _secret_in(Path(path)) if path else self.get(name)
        except InvalidInput as error:
            raise InvalidInput(f"PQOTA_{name}_FILE: {error}") from None
        if value:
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


def _secret_in(path: Path) -> str:
    """The file may be a pipe, as from a password manager. No message repeats what it holds."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None
    if len(data) > _MAX_SECRET_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of {_MAX_SECRET_BYTES:,} bytes")
    if not (value := text_of(data, path).strip()):
        raise InvalidInput(f"{path} is empty")
    if len(value.splitlines()) > 1:
        raise InvalidInput(f"{path} has more than one line; leave the secret alone in it")
    return value


def stored_token(path: Path) -> str:
    if not path.exists():
        write_atomically(path, [secrets.token_urlsafe(32).encode()], mode=PRIVATE)
    return _secret_in(path)
