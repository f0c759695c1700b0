"""Pass off an old package as new, by raising the release counter in its header."""

from dataclasses import replace

from attacker.attack import Situation
from attacker.tactics.injection import Injection, next_release
from ota_core.package.layout import Preamble
from ota_core.uptane.layout import Role


class VersionEdit(Injection):
    """The OEM's signatures and the image are left as they were, unless it can sign for itself."""

    kind = "version-edit"
    image = "replayed"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        _, old = situation.oldest_capture()
        release = next_release(situation)

        def renumber(genuine: Preamble) -> Preamble:
            return replace(genuine, header=replace(genuine.header, release=release))

        if self.images.can_sign(Role.PACKAGE):
            package = self.signed_again(old, release)
        else:
            recipe = (situation.attack_id, old.sha256, release)
            genuine = situation.recorder.plain_package(old)
            package = situation.forge.reworked(recipe, old.image.name, genuine, renumber)
        self.inject(package, f"offers {old.image.name} with its release field raised to {release}")
