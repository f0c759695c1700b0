"""Report as an ECU, with its classical identity keys, and announce a decryption key for it."""

import json
from dataclasses import replace

from attacker.attack import Attack, Exchange, Situation, Status, Substitute
from attacker.goals import NO_SUCH_IMAGE, MisleadsDirector
from ota_core.crypto.algorithms import algorithm_named
from ota_core.errors import Unavailable
from ota_core.keys.pairs import ExportableKey, PrivateKey
from ota_core.package.encryption import DecryptionKey, Kem
from ota_core.package.image import Image
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.messages import EcuReport, VehicleManifest
from ota_service.messages.simulation import Foothold

_LIE = Image(name="never-installed", length=1, sha256=NO_SUCH_IMAGE, release=0, label="")


class Impersonate(Attack):
    """A Secondary's report travels in the Primary's manifest, so that one is given on the bus."""

    kind = "impersonate"
    keys = "identity"

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        victim = situation.victim
        self._is_primary = victim.primary in situation.ecus
        self.goal = MisleadsDirector()
        has_keys = any(map(situation.order.identity_keys.get, situation.ecus))
        means = "every classical key that the ECU has had" if has_keys else "a key of its own"
        how = "sends it in place of the manifest" if self._is_primary else "gives it on the bus"
        self.method = f"The attacker signs a false report with {means}, and {how}."
        if not self._is_primary:
            latest = (each for each in victim.reports if each.ecu in situation.ecus)
            reports = {each.ecu: self._forged(each, each.counter + 1).decode() for each in latest}
            self.foothold = Foothold(forged_reports=reports)

    def intercept(self, exchange: Exchange) -> Substitute | None:
        victim = self._situation.victim
        if exchange.path != victim.routes.manifest or not self._is_primary:
            return None
        genuine = VehicleManifest.read_unverified(Envelope.parse(exchange.request.body))
        reports = list(map(EcuReport.read_unverified, genuine.report_envelopes()))
        own = next(each for each in reports if each.ecu == victim.primary)
        manifest = VehicleManifest(
            vehicle=genuine.vehicle,
            primary=genuine.primary,
            reports=[json.loads(self._forged(own, own.counter))],
            silent=[*genuine.silent, *(each.ecu for each in reports if each is not own)],
        )
        forged = replace(exchange.request, body=manifest.seal(self._keys(own.ecu)))
        (reply := self._situation.recorder.ask(forged)).read()
        if reply.status not in (200, 204, 422):  # neither taken nor refused, so never read
            raise Unavailable(f"HTTP status {reply.status} for a forged manifest")
        return Status(204)

    def _forged(self, genuine: EcuReport, counter: int) -> bytes:
        situation = self._situation
        key = situation.forge.decryption_keys.setdefault(
            genuine.ecu, DecryptionKey.generate(Kem.X25519)
        )
        lie = {
            "installed": _LIE,
            "counter": counter,
            "time": min(genuine.time, situation.recorder.now()),
            "rejection": None,
            "encryption_key": key.public(),
            "successions": [],
        }
        return genuine.model_copy(update=lie).seal(self._keys(genuine.ecu))

    def _keys(self, ecu: str) -> list[PrivateKey]:
        pems = self._situation.order.identity_keys.get(ecu, ())
        broken: list[PrivateKey] = [ExportableKey.from_pem(each) for each in pems]
        return broken or [self._situation.forge.key(algorithm_named("ed25519"))]
