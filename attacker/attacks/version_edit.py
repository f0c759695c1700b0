"""Pass off an old package as new, by raising the release counter in its header."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from attacker.attack import Situation
from attacker.injection import Injection, next_release
from ota_core.files import write_atomically
from ota_core.package.layout import Preamble, read_image
from ota_core.streams import ChunkReader, file_chunks
from ota_core.uptane.layout import Role


class VersionEdit(Injection):
    """The OEM's signatures and the image are left as they were, unless it can sign for itself."""

    kind = "version-edit"
    image = "replayed"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        _, old = situation.oldest_capture()
        release = next_release(situation)

        def write(path: Path) -> None:
            reader = ChunkReader(file_chunks(situation.recorder.plain_package(old)))
            genuine = Preamble.read(reader)
            edited = replace(genuine, header=replace(genuine.header, release=release))
            write_atomically(path, chain([edited.pack()], read_image(reader, genuine.header)))

        recipe = (situation.attack_id, old.sha256, release)
        if self.images.can_sign(Role.PACKAGE):
            package = self.signed_again(old, release)
        else:
            package = situation.forge.package(recipe, old.image.name, write)
        self.inject(package, f"offers {old.image.name} with its release field raised to {release}")
