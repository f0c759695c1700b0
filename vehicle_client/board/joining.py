"""From a provisioning file to an enrolled ECU. Each step is safe to repeat."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ota_core.config.fields import first_problem
from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, Rejected, Unavailable, concerning
from ota_core.io.inputs import read_small_file
from ota_core.uptane.enrolment import EnrolmentRequest, ProvisionedEcu, ProvisioningFile
from ota_core.uptane.identity import identity_suite
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.trust import Trust
from vehicle_client.board.agent import Agent, EnrolmentRecord
from vehicle_client.ecu.fuses import Fuses
from vehicle_client.ecu.identity import Identity
from vehicle_client.ecu.provisioning import provision
from vehicle_client.ecu.root_chain import metadata_folder
from vehicle_client.ecu.state import StateRecord
from vehicle_client.primary.ecu_handles import SecondaryHandle
from vehicle_client.primary.update import Primary
from vehicle_client.records import LostRecord
from vehicle_client.uplink.http_transport import check_url, dateless_tls
from vehicle_client.uplink.requests import Refused

_MAX_FILE_BYTES = 32 * 1024 * 1024
_REFUSALS = (400, 403, 404, 409, 422)


def read_provisioning_file(path: Path) -> ProvisioningFile:
    """Checked whole before anything is written, since fuses cannot be burnt twice."""
    data = read_small_file(path, _MAX_FILE_BYTES)
    try:
        file = ProvisioningFile.model_validate_json(data)
        EnrolmentRequest(token=file.token, public_keys={})
        check_url(file.url)
        if file.ca_certificate:
            dateless_tls(file.ca_certificate)
        if sum(ecu.primary for ecu in file.ecus) != 1:
            raise InvalidInput("it must list exactly one Primary")
        _trust(file, Repository.DIRECTOR).authority(Role.TIME)
        _trust(file, Repository.IMAGE).authority(Role.PACKAGE)
    except ValidationError as error:
        problem = first_problem(error)
    except (InvalidInput, Rejected) as error:
        problem = str(error)
    else:
        return file
    raise InvalidInput(f"{path} is not a provisioning file: {problem}")


def join(agent: Agent, file: ProvisioningFile, own: ProvisionedEcu) -> None:
    """An ECU that has its identity keeps it, and its fuses."""
    enrolment = EnrolmentRecord(
        **file.model_dump(include={"program", "vehicle", "url", "ca_certificate", "ecus"}),
        link_key=hashlib.sha256(f"pqota link\0{file.token}".encode()).hexdigest(),
        own=own,
    )
    identity = identity_suite(Suite.parse(file.suite), agent.settings.known_algorithms)
    known: EnrolmentRecord | None = enrolment
    if agent.is_provisioned:
        known = _require_same_ecu(agent, file, own)
        Identity.create(agent.storage, identity, _trust(file, Repository.DIRECTOR).root.version)
        agent.ecu(enrolment)  # if its state is lost, a new one would lower the floor
    else:
        agent.keep(enrolment)
        provision(agent.hardware, file.metadata, file.time, identity)
    if own.primary:
        with agent.primary(enrolment) as primary:
            try:
                _enrol(primary, file.token)
            except Unavailable as trouble:
                raise Unavailable(f"not enrolled yet, so run this again: {trouble}") from None
    # Last, so that a refused file changes nothing on an enrolled ECU.
    if known is None or known.link_key != enrolment.link_key:
        _pass_used_counters(agent, file)
    agent.keep(enrolment)


def _pass_used_counters(agent: Agent, file: ProvisioningFile) -> None:
    """A state from an old copy repeats counters, but no ECU has made a report every second.

    Until 2106 that is a jump of less than 2**32, which the Director allows.
    """
    record = StateRecord(agent.storage, Fuses.read(agent.fuses))
    if counter := record.current.report_counter:
        record.change(report_counter=max(counter, int(file.time.timestamp())))


def _trust(file: ProvisioningFile, repository: Repository) -> Trust:
    with concerning(f"{repository.title()} Root"):
        if text := file.metadata.get(repository, {}).get(str(MetadataName(Role.ROOT))):
            return Trust.first(text.encode())
    raise InvalidInput(f"it has no {repository.title()} Root")


def _require_same_ecu(
    agent: Agent, file: ProvisioningFile, own: ProvisionedEcu
) -> EnrolmentRecord | None:
    """Return what it kept of its earlier file, unless that is lost."""
    known, held, root = None, None, _trust(file, Repository.DIRECTOR).root
    with suppress(LostRecord):
        known = agent.enrolment()
    with suppress(Rejected):  # a damaged Root is no other Root, and the next cycle mends it
        folder = metadata_folder(agent.storage, Repository.DIRECTOR)
        held = Trust.first(folder.read(MetadataName(Role.ROOT, root.version)) or b"").root.data
    if known and (known.program, known.own) != (file.program, own):
        clash = f"as {known.own.id} in program {known.program}"
    elif held not in (None, root.data):
        clash = "under other Roots"
    else:
        return known
    raise InvalidInput(
        f"this ECU is already provisioned {clash}; "
        f"to give up that identity for good, delete {agent.folders}"
    )


def _enrol(primary: Primary, token: str) -> None:
    """Spend the token on the public keys of every ECU in the vehicle."""
    keys = {primary.ecu.config.id: [key.public.to_pem() for key in primary.ecu.identity]}
    for name, link in primary.secondaries.items():
        keys[name] = SecondaryHandle(name, link, primary.ecu).public_keys()
    request = EnrolmentRequest(token=token, public_keys=keys).model_dump_json().encode()
    try:
        primary.uplink.server.post(primary.uplink.routes.enrolment, request)
    except Refused as refusal:
        reason = (refusal.grounds.error or f"HTTP status {refusal.status}")[:300]
        if refusal.status in _REFUSALS:
            raise InvalidInput(f"the Director refused the enrolment: {reason}") from None
        raise Unavailable(reason) from None
