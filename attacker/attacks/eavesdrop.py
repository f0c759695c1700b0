"""Record a release today, and open it once a quantum computer has broken X25519."""

from collections.abc import Iterable
from contextlib import suppress

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import Discloses
from ota_core.encryption import DecryptionKey, decrypted
from ota_core.errors import Rejected, RejectionCode
from ota_core.streams import file_chunks
from ota_core.uptane.messages import Rejection
from ota_core.uptane.targets import Target


class Eavesdrop(Attack):
    """All recipients share one content key, so it tries what it has recorded of every vehicle."""

    kind = "eavesdrop"
    image = "replayed"
    keys = "x25519"

    def __init__(self, situation: Situation) -> None:
        _, target = situation.latest_capture()
        self._situation = situation
        self.goal = Discloses(sha256=target.image.sha256)
        self.method = f"The attacker reads the recording of {target.image.name}, sent in the clear."
        try:
            self.loot = situation.forge.unpack(self._open(target))
        except Rejected as rejected:
            self.setback = Rejection.of(rejected)
        if target.ciphertext:
            means = "every X25519 private key" if situation.order.x25519_keys else "no private key"
            self.method = (
                f"With {means}, the attacker tries each recorded key of {target.image.name}."
            )

    def intercept(self, exchange: Exchange) -> Substitute | None:
        return None

    def _open(self, target: Target) -> Iterable[bytes]:
        package = file_chunks(self._situation.recorder.package(target))
        if target.ciphertext is None:
            return package
        return decrypted(package, self._content_key(target), target.sha256)

    def _content_key(self, target: Target) -> bytes:
        store, broken = self._situation.recorder.store, self._situation.order.x25519_keys
        recorded = {
            (ecu, wrapped)
            for capture in map(store.load, store.vehicles())
            for check_in in capture.check_ins
            for seen in check_in.directed
            if seen.ciphertext and seen.sha256 == target.sha256
            for ecu, wrapped in seen.ciphertext.keys.items()
        }
        for ecu, wrapped in recorded:
            half = bytes.fromhex(broken[ecu]) if ecu in broken else None
            with suppress(Rejected):
                return DecryptionKey.generate(wrapped.kem, half).unwrap(wrapped, ecu, target.sha256)
        kems = ", ".join(sorted({wrapped.kem for _, wrapped in recorded}))
        detail = f"none of the {len(recorded)} recorded keys ({kems}) could be unwrapped"
        raise Rejected(RejectionCode.DECRYPTION_FAILED, detail)
