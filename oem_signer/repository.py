"""The signer's link to the repository, which holds no token with which to call back."""

from collections.abc import Iterable

from ota_service.client.service import ServiceClient
from ota_service.messages.programs import EcuKinds, NextKeys, OnlineKeys, Publication, PublicKeys


class RepositoryLink:
    def __init__(self, client: ServiceClient) -> None:
        self._client = client

    def online_keys(self, program: str) -> OnlineKeys:
        return self._client.ask(OnlineKeys, "GET", f"/v1/programs/{program}/keys")

    def next_keys(self, program: str, wanted: NextKeys) -> PublicKeys:
        return self._client.ask(PublicKeys, "POST", f"/v1/programs/{program}/next-keys", wanted)

    def ecu_kinds(self, program: str) -> EcuKinds:
        return self._client.ask(EcuKinds, "GET", f"/v1/programs/{program}/ecu-kinds")

    def download_package(self, program: str, sha256: str) -> Iterable[bytes]:
        return self._client.download(f"/v1/programs/{program}/packages/{sha256}")

    def upload_package(self, program: str, sha256: str, chunks: Iterable[bytes]) -> None:
        self._client.upload(f"/v1/programs/{program}/packages/{sha256}", chunks)

    def publish(self, program: str, publication: Publication) -> None:
        self._client.send("PUT", f"/v1/programs/{program}/publication", publication)
