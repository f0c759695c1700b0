"""What the database says of a program, to be checked against the signer and the blob store."""

from collections.abc import Iterator

from tuf.api.metadata import Snapshot, Timestamp

from cloud_repo.api import Holdings
from cloud_repo.images.catalogue import Catalogue
from cloud_repo.images.pruning import blobs_of
from cloud_repo.programs.registry import Program
from cloud_repo.programs.series import MetadataSeries
from ota_core.errors import InvalidInput, Rejected
from ota_core.uptane.layout import ONLINE_ROLES, Repository, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.trust import Trust, is_listed_file
from ota_core.uptane.tuf_keys import key_id
from ota_service.messages.programs import Publication


def publication_of(program: Program) -> Publication:
    """What the signer has pushed."""
    targets = MetadataSeries(program, Repository.IMAGE).find(Role.TARGETS)
    chains = {name: MetadataSeries(program, name).roots() for name in Repository}
    return Publication(
        roots={name: [root.decode() for root in chain] for name, chain in chains.items()},
        image_targets=targets.content.decode() if targets else "",
    )


def holdings(program: Program) -> Holdings:
    try:
        published = publication_of(program)
        faults = [*_key_faults(program, published), *_listing_faults(program)]
        packages = blobs_of(program, Catalogue(program).packages())
    except (Rejected, InvalidInput, UnicodeError) as error:
        fault = f"the database holds a key or metadata that cannot be read ({error})"
        return Holdings(publication=None, packages=[], faults=[fault])
    return Holdings(publication=published, packages=packages, faults=faults)


def _key_faults(program: Program, published: Publication) -> Iterator[str]:
    for role in sorted(ONLINE_ROLES):
        for root in published.roots[role.repository][-1:]:
            listed = Trust.first(root.encode()).authority(role.role).keys.keys()
            if listed != {key_id(key.public) for key in program.keys(role)}:
                yield f"the database lacks the {role} keys; run `pqota keys rotate {role}`"


def _listing_faults(program: Program) -> Iterator[str]:
    """Each file that the Image repository's Timestamp leads to must be the one that is listed."""
    series, listed = MetadataSeries(program, Repository.IMAGE), {}
    if timestamp := series.find(Role.TIMESTAMP):
        listed["snapshot.json"] = parse(Timestamp, timestamp.content).signed.snapshot_meta
    if snapshot := series.find(Role.SNAPSHOT):
        listed |= parse(Snapshot, snapshot.content).signed.meta
    for name, meta in listed.items():
        file = series.find(name.removesuffix(".json"), meta.version)
        if file is None or not is_listed_file(file.content, meta):
            yield f"the database's copy of {meta.version}.{name} is lost or damaged"
