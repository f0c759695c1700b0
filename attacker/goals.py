"""What an attack is after. Each goal is something that can be observed without trusting anyone."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field

from ota_core.config.fields import Sha256
from ota_core.package.image import Image
from ota_service.messages.programs import Message

NO_SUCH_IMAGE = "0" * 64
"""The hash that a false report gives."""


class Runs(Message):
    """An ECU of the attacked hardware runs this software."""

    harm: Literal["runs"] = "runs"
    sha256: Sha256
    release: int

    @classmethod
    def image(cls, image: Image) -> Self:
        return cls(sha256=image.sha256, release=image.release)

    def __str__(self) -> str:
        return f"the ECU runs release {self.release} with the hash {self.sha256[:12]}…"


class Mixes(Message):
    harm: Literal["mixes"] = "mixes"

    def __str__(self) -> str:
        return "the vehicle runs one part of a release without the rest"


class Withholds(Message):
    harm: Literal["withholds"] = "withholds"

    def __str__(self) -> str:
        return "the vehicle goes without a release, and nobody notices"


class Reads(Message):
    harm: Literal["reads"] = "reads"
    count: int

    def __str__(self) -> str:
        return f"the vehicle stays on one hostile reply for {self.count:,} bytes"


class Accepts(Message):
    harm: Literal["accepts"] = "accepts"

    def __str__(self) -> str:
        return "the vehicle accepts the altered files"


class MisleadsDirector(Message):
    harm: Literal["misleads-director"] = "misleads-director"

    def __str__(self) -> str:
        return "the Director believes in software that the vehicle does not run"


class BelievesTime(Message):
    harm: Literal["believes-time"] = "believes-time"
    time: AwareDatetime

    def __str__(self) -> str:
        return f"the Primary believes that it is {self.time:%Y-%m-%d}"


class TrustsVersion(Message):
    harm: Literal["trusts-version"] = "trusts-version"
    version: int

    def __str__(self) -> str:
        return "the Primary trusts a Timestamp version that the Director can never pass"


class Discloses(Message):
    harm: Literal["discloses"] = "discloses"
    sha256: Sha256

    def __str__(self) -> str:
        return f"the attacker holds the firmware with the hash {self.sha256[:12]}…"


Goal = Annotated[
    Runs
    | Mixes
    | Withholds
    | Reads
    | Accepts
    | MisleadsDirector
    | BelievesTime
    | TrustsVersion
    | Discloses,
    Field(discriminator="harm"),
]
