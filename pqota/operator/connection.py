"""Finding the stack: the one on a data folder, or the one that `PQOTA_*_URL` names."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from ota_service.client import ServiceClient
from ota_service.settings import Settings
from pqota.operator.desk import Desk
from pqota.stack.clients import external_client, names_a_stack
from pqota.stack.folder import DataFolder

_SERVICES = ("signer", "repository")


@contextmanager
def connect(data: Path | None, environment: Mapping[str, str]) -> Iterator[Desk]:
    settings = Settings(environment)
    if data is None and names_a_stack(settings):
        signer, repository = (external_client(settings, name) for name in _SERVICES)
        named = settings.get("ANNOUNCEMENT_FILE")
        announcement = Path(named) if named else None
    else:
        folder = DataFolder.chosen(data, environment)
        urls = folder.urls()
        signer, repository = (ServiceClient(n, urls[n], folder.token(n)) for n in _SERVICES)
        announcement = folder.announcement
    with closing(signer), closing(repository):
        yield Desk(signer, repository, announcement)
