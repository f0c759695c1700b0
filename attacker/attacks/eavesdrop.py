"""Record a release today, and open it once a quantum computer has broken X25519."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import Discloses
from ota_core.errors import Rejected, RejectionCode
from ota_core.io.streams import file_chunks
from ota_core.package.encryption import DecryptionKey, Kem, decrypted
from ota_core.uptane.messages import Rejection
from ota_core.uptane.targets import Target


def best_guess(kem: Kem, x25519_half: str) -> DecryptionKey:
    """A key that ends in the broken X25519 half, if there is one. The rest has to be guessed."""
    guessed = DecryptionKey.generate(kem).secret
    known = x25519_half if kem.has_x25519 else ""
    return DecryptionKey(kem=kem, secret=guessed[: len(guessed) - len(known)] + known)


class Eavesdrop(Attack):
    """All recipients share one content key, so it tries what it has recorded of every vehicle."""

    kind = "eavesdrop"
    image = "replayed"
    keys = "x25519"

    def __init__(self, situation: Situation) -> None:
        situation.recorder.catch_up(situation.victim)
        _, target = situation.latest_capture()
        self._situation = situation
        self.goal = Discloses(sha256=target.image.sha256)
        self.method = f"The attacker reads the recording of {target.image.name}, sent in the clear."
        self.loot, self.setback = situation.once(target.sha256, lambda: self._attempt(target))
        if target.ciphertext:
            means = "every X25519 private key" if situation.order.x25519_keys else "no private key"
            if situation.forge.decryption_keys:
                means = "the key that it announced in an ECU's name"
            self.method = (
                f"With {means}, the attacker tries each recorded key of {target.image.name}."
            )

    def intercept(self, exchange: Exchange) -> Substitute | None:
        return None

    def _attempt(self, target: Target) -> tuple[Path | None, Rejection | None]:
        try:
            return self._situation.forge.unpack(self._open(target)), None
        except Rejected as rejected:
            return None, Rejection.of(rejected)

    def _open(self, target: Target) -> Iterable[bytes]:
        recorder, broken = self._situation.recorder, self._situation.order.x25519_keys
        if target.ciphertext is None:
            return file_chunks(recorder.package(target))
        # By image, since a package that was signed again has a new ciphertext.
        recorded = {
            (ecu, wrapped): seen
            for capture in map(recorder.store.load, recorder.store.vehicles())
            for check_in in capture.check_ins
            for seen in check_in.directed
            if seen.ciphertext and seen.image.sha256 == target.image.sha256
            for ecu, wrapped in seen.ciphertext.keys.items()
        }
        for (ecu, wrapped), seen in recorded.items():
            guesses = [best_guess(wrapped.kem, half) for half in broken.get(ecu) or [""]]
            for guess in filter(None, [*guesses, self._situation.forge.decryption_keys.get(ecu)]):
                with suppress(Rejected):
                    key = guess.unwrap(wrapped, ecu, seen.sha256)
                    return decrypted(file_chunks(recorder.package(seen)), key, seen.sha256)
        kems = ", ".join(sorted({wrapped.kem for _, wrapped in recorded}))
        detail = f"none of the {len(recorded)} recorded keys ({kems}) could be unwrapped"
        raise Rejected(RejectionCode.DECRYPTION_FAILED, detail)
