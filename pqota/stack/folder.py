"""The data folder of `pqota up`, through which the operator's commands find the stack."""

import fcntl
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.files import write_atomically
from ota_service.server.settings import Settings, stored_token

_URLS = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def chosen(cls, option: Path | None, environment: Mapping[str, str]) -> Self:
        named = option or Settings(environment).get("DATA_DIR")
        shared = environment.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
        return cls(Path(named or Path(shared, "pqota")).absolute())

    @property
    def announcement(self) -> Path:
        return self.path / "vehicle-port.json"

    @property
    def spool(self) -> Path:
        return self.path / ".pqota-spool"

    def token(self, service: str) -> str:
        (self.path / service).mkdir(mode=0o700, exist_ok=True)
        return stored_token(self.path / service / "token")

    def last_port(self) -> int | None:
        path = self.path / "vehicle-port.number"
        if not path.exists():
            return None
        text = path.read_text(errors="replace").strip()
        if not text.isdecimal() or int(text) > 65535:
            raise InvalidInput(f"{path} is damaged; give the port with --listen HOST:PORT")
        return int(text)

    def remember_port(self, port: int) -> None:
        write_atomically(self.path / "vehicle-port.number", [b"%d\n" % port])

    def last_service_ports(self) -> dict[str, int]:
        """No vehicle knows these, so others will do if the file is lost or torn."""
        with suppress(FileNotFoundError, ValueError):
            urls = _URLS.validate_json((self.path / "services.json").read_bytes())
            return {name: port for name, url in urls.items() if (port := urlsplit(url).port)}
        return {}

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Keep any other `pqota up` out. The lock ends with this process, however that ends."""
        if self.path.exists() and not self.path.is_dir():
            raise InvalidInput(f"{self.path} is not a folder")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.path / "pqota.lock").open("a") as file:
            if not _lock(file, fcntl.LOCK_EX):
                raise Unavailable(f"another `pqota up` is using {self.path}")
            yield

    def is_in_use(self) -> bool:
        """Writes nothing, so it also suits a folder on a failing disk."""
        try:
            with (self.path / "pqota.lock").open() as file:
                return not _lock(file, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False

    @contextmanager
    def offering(self, urls: Mapping[str, str]) -> Iterator[None]:
        """The file counts only while it is locked: a stale port must never be sent a token."""
        with (self.path / "services.json").open("w") as file:
            file.write(_URLS.dump_json(dict(urls)).decode())
            file.flush()
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def urls(self) -> dict[str, str]:
        path = self.path / "services.json"
        if path.exists():
            with path.open() as file:
                if not _lock(file, fcntl.LOCK_SH):
                    return _URLS.validate_json(file.read())
        start = f"pqota up --data {shlex.quote(str(self.path))}"
        raise Unavailable(f"no stack is running on {self.path}; start one with `{start}`")


def _lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
