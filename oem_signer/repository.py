"""The signer's link to the repository. It only pushes: the repository holds no token for it."""

from collections.abc import Iterable

from ota_service.client import ServiceClient
from ota_service.programs import OnlineKeys, Publication


class RepositoryLink:
    def __init__(self, client: ServiceClient) -> None:
        self._client = client

    def online_keys(self, program: str) -> OnlineKeys:
        return self._client.ask(OnlineKeys, "GET", f"/v1/programs/{program}/keys")

    def upload_package(self, program: str, sha256: str, chunks: Iterable[bytes]) -> None:
        self._client.upload(f"/v1/programs/{program}/packages/{sha256}", chunks)

    def publish(self, program: str, publication: Publication) -> None:
        self._client.send("PUT", f"/v1/programs/{program}/publication", publication)
