"""What identifies a piece of software."""

from pydantic import BaseModel, ConfigDict

from ota_core.config.fields import Counter, Label, Name, Sha256


class Image(BaseModel):
    """Software is known by hash and counter: re-signing changes only the package."""

    model_config = ConfigDict(frozen=True, strict=True)

    name: Name
    length: Counter
    sha256: Sha256
    release: Counter
    label: Label = ""

    def is_same_software(self, other: "Image | None") -> bool:
        return other is not None and (self.sha256, self.release) == (other.sha256, other.release)
