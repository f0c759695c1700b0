"""One vehicle's rows, and the Director metadata that follows from them."""

from collections.abc import Sequence

from sqlalchemy import select

from cloud_repo import selection
from cloud_repo.catalogue import Catalogue
from cloud_repo.confidentiality import with_ciphertext
from cloud_repo.programs import Program
from cloud_repo.selection import EcuPosition, Software
from cloud_repo.shelf import Shelf
from cloud_repo.tables import EcuRow, VehicleRow
from ota_core.image import Image
from ota_core.uptane.identity import KnownKeys
from ota_core.uptane.layout import Repository
from ota_service.errors import NotFound


def load_vehicle(
    program: Program, vehicle_id: str, *, lock: bool
) -> tuple[VehicleRow, Sequence[EcuRow]]:
    vehicle = program.session.get(
        VehicleRow, (program.id, vehicle_id), with_for_update=lock or None
    )
    if vehicle is None:
        raise NotFound(f"there is no vehicle {vehicle_id!r}")
    ecus = select(EcuRow).filter_by(program=program.id, vehicle=vehicle_id).order_by(EcuRow.id)
    return vehicle, program.session.scalars(ecus).all()


def is_activated(ecus: Sequence[EcuRow]) -> bool:
    return all(ecu.public_keys for ecu in ecus)


def position_of(ecu: EcuRow, catalogue: Catalogue) -> EcuPosition:
    installed = None
    if ecu.installed:
        image = Image(**ecu.installed)
        listed = catalogue.find(image.name, ecu.hardware)
        installed = Software(
            image, listed if listed and image.is_same_software(listed.image) else None
        )
    wanted = catalogue.find(ecu.assigned, ecu.hardware) if ecu.assigned else None
    listed_names = {each.image.name for each in (wanted, installed and installed.target) if each}
    failures = {
        name: failure
        for name in listed_names
        if (failure := catalogue.lookup_failure(name, ecu.hardware))
    }
    return EcuPosition(
        ecu.id, ecu.hardware, installed, ecu.assigned, wanted, ecu.release_group, failures
    )


def direct(program: Program, vehicle_id: str, ecus: Sequence[EcuRow]) -> None:
    """Bring a vehicle's Targets, Snapshot and Timestamp up to date. Its row must be locked."""
    catalogue = Catalogue(program)
    shelf = Shelf(program, Repository.DIRECTOR, vehicle_id)
    chosen = selection.select([position_of(ecu, catalogue) for ecu in ecus])
    by_id = {ecu.id: ecu for ecu in ecus}
    shelf.direct(
        {name: with_ciphertext(program, each, by_id) for name, each in chosen.targets.items()},
        {e.id: KnownKeys(signing=e.fingerprint, encryption=e.encryption_key_id) for e in ecus},
    )
    shelf.seal()
