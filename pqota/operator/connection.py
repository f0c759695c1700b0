"""Finding the stack: the one on a data folder, or the one that `PQOTA_*_URL` names.

Only the second may be on another machine, so only it is reached through the user's proxy.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ota_service.client.service import ServiceClient
from ota_service.server.settings import Settings
from pqota.operator.tasks import Operator
from pqota.stack.folder import DataFolder
from pqota.stack.services import external_client, names_a_stack

_SERVICES = ("signer", "repository", "attacker")


@contextmanager
def connect(data: Path | None, environment: Mapping[str, str]) -> Iterator[Operator]:
    settings = Settings(environment)
    if data is None and names_a_stack(settings):
        # Only `pqota attack` needs the attacker.
        names = _SERVICES if settings.get("ATTACKER_URL") else _SERVICES[:2]
        clients = {name: external_client(settings, name, through_proxy=True) for name in names}
        named = settings.get("ANNOUNCEMENT_FILE")
        announcement = Path(named) if named else None
    else:
        folder = DataFolder.chosen(data, environment)
        urls = folder.urls()
        clients = {name: ServiceClient(name, urls[name], folder.token(name)) for name in _SERVICES}
        announcement = folder.announcement
    with ExitStack() as cleanup:
        for client in clients.values():
            cleanup.callback(client.close)
        yield Operator(
            clients["signer"], clients["repository"], clients.get("attacker"), announcement
        )
