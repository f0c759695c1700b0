"""The repository's routes."""

from collections.abc import Callable
from functools import partial

from anyio.to_thread import run_sync
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from cloud_repo.api import (
    Assigned,
    Assignment,
    AuditPage,
    Enrolment,
    Expiries,
    History,
    ImageList,
    ProgramList,
    Provisions,
    Readmission,
    Recipients,
    Registration,
    Retirement,
    Revocation,
    VehicleIds,
    VehiclePage,
    VehicleStatus,
)
from cloud_repo.campaigns.routes import campaign_routes
from cloud_repo.images.expiry import ExpiryMetrics, expiries
from cloud_repo.pages.routes import page_routes
from cloud_repo.programs.audit import audit_page
from cloud_repo.programs.series import stored_file
from cloud_repo.recovery import recovery_routes
from cloud_repo.service import CloudRepository
from ota_core.config.fields import Counter, Name, Sha256
from ota_core.uptane.enrolment import EnrolmentRequest
from ota_core.uptane.layout import PUBLIC_PREFIX, MetadataName, Repository, Role, TargetName
from ota_core.uptane.messages import TimeRequest
from ota_core.uptane.metadata import SIZE_CAPS
from ota_service.messages.errors import NotFound
from ota_service.messages.limits import MAX_PACKAGE_BYTES
from ota_service.messages.programs import (
    ClockOffset,
    EcuKinds,
    ImportedKeys,
    NewProgram,
    NewSimulatedProgram,
    NextKeys,
    OnlineKeys,
    Publication,
    PublicKeys,
    RotationReport,
)
from ota_service.messages.ranges import range_start
from ota_service.server.app import body_chunks, new_app


def create_app(service: CloudRepository, token: str, *, simulation: bool) -> FastAPI:
    app = new_app("pqota repository", token, readiness=service.readiness)
    app.registry.register(ExpiryMetrics(service.programs))
    app.include_router(_vehicle_routes(service))
    app.include_router(_operator_routes(service))
    app.include_router(campaign_routes(service.campaigns))
    app.include_router(page_routes(service))
    app.include_router(recovery_routes(service.recovery))
    if simulation:
        app.include_router(_simulation_routes(service))
    return app


def _vehicle_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix=PUBLIC_PREFIX + "/{program}")

    async def stored(read: Callable[[], bytes]) -> Response:
        """On the event loop if that is safe: handing it to a thread costs more than the read."""
        return _signed_json(read() if service.programs.reads_never_wait else await run_sync(read))

    @routes.get("/image/metadata/{name}")
    async def image_metadata(program: Name, name: str) -> Response:
        if (wanted := _metadata_name(name)).role is Role.TIMESTAMP:  # it may need renewing
            return _signed_json(await run_sync(service.images.metadata, program, wanted))
        return await stored(
            partial(stored_file, service.programs, program, Repository.IMAGE, wanted)
        )

    @routes.get("/image/targets/{name}")
    def package(program: Name, name: str, request: Request) -> Response:
        if (target := TargetName.parse(name)) is None:
            raise NotFound("packages are named SHA256.NAME")
        start = range_start(request.headers.get("Range"))
        portion, chunks = service.images.package(program, target, start)
        return StreamingResponse(
            chunks, portion.status, portion.headers, "application/octet-stream"
        )

    @routes.post("/director/time")
    def attest_time(program: Name, request: TimeRequest) -> Response:
        return _signed_json(service.director.attest_time(program, request))

    @routes.post("/director/{vehicle}/enrolment", status_code=204)
    def activate(program: Name, vehicle: Name, request: EnrolmentRequest) -> None:
        service.registrar.activate(program, vehicle, request)

    @routes.post("/director/{vehicle}/manifest", status_code=204)
    async def receive_manifest(program: Name, vehicle: Name, request: Request) -> None:
        # The body comes first, so that a slow link holds no thread.
        await run_sync(service.director.receive_manifest, program, vehicle, await request.body())

    @routes.get("/director/{vehicle}/metadata/{name}")
    async def director_metadata(program: Name, vehicle: Name, name: str) -> Response:
        return await stored(
            partial(service.director.metadata, program, vehicle, _metadata_name(name))
        )

    return routes


def _operator_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix="/v1/programs")

    @routes.post("", status_code=201)
    def create_program(program: NewProgram) -> OnlineKeys:
        return service.programs.create(program)

    @routes.get("")
    def list_programs() -> ProgramList:
        return service.programs.listed()

    @routes.get("/{program}/keys")
    def online_keys(program: Name) -> OnlineKeys:
        return service.programs.online_keys(program)

    @routes.post("/{program}/next-keys")
    def next_keys(program: Name, wanted: NextKeys) -> PublicKeys:
        return service.key_maker.next_keys(program, wanted)

    @routes.get("/{program}/ecu-kinds")
    def ecu_kinds(program: Name) -> EcuKinds:
        return service.inventory.kinds(program)

    @routes.post("/{program}/identity-revocation")
    def revoke_classical_identities(program: Name, order: Revocation) -> RotationReport:
        return service.registrar.revoke_classical_identities(program, order)

    @routes.put("/{program}/packages/{sha256}", status_code=204, max_body_size=MAX_PACKAGE_BYTES)
    def store_package(program: Name, sha256: Sha256, request: Request) -> None:
        service.images.store_package(program, sha256, body_chunks(request))

    @routes.get("/{program}/packages/{sha256}")
    def stored_package(program: Name, sha256: Sha256) -> Response:
        chunks = service.images.stored_package(program, sha256)
        return StreamingResponse(chunks, media_type="application/octet-stream")

    @routes.get("/{program}/recipients")
    def recipients(program: Name) -> Recipients:
        return service.images.recipients(program)

    @routes.put("/{program}/publication", status_code=204)
    def publish(program: Name, publication: Publication) -> None:
        service.images.publish(program, publication)

    @routes.put("/{program}/roles/{role}", status_code=204, max_body_size=SIZE_CAPS[Role.TARGETS])
    def publish_delegated(program: Name, role: Name, request: Request) -> None:
        service.images.publish_delegated(program, role, b"".join(body_chunks(request)))

    @routes.get("/{program}/roles/{role}")
    def delegated_targets(program: Name, role: Name) -> Response:
        return _signed_json(service.images.delegated(program, role))

    @routes.get("/{program}/expiry")
    def expiry(program: Name) -> Expiries:
        with service.programs.reading(program) as opened:
            return expiries(opened)

    @routes.get("/{program}/audit")
    def audit_log(program: Name, after: Counter = 0) -> AuditPage:
        with service.programs.reading(program) as opened:
            return audit_page(opened, after)

    @routes.get("/{program}/images")
    def list_images(program: Name) -> ImageList:
        return service.images.listed(program)

    @routes.post("/{program}/vehicles", status_code=204)
    def enrol(program: Name, enrolment: Enrolment) -> None:
        service.registrar.enrol(program, enrolment)

    @routes.post("/{program}/vehicles/{vehicle}/registration")
    def register(program: Name, vehicle: Name, registration: Registration) -> Provisions:
        return service.registrar.register(program, vehicle, registration)

    @routes.post("/{program}/vehicles/{vehicle}/readmission")
    def readmit(program: Name, vehicle: Name, readmission: Readmission) -> Provisions:
        return service.registrar.readmit(program, vehicle, readmission)

    @routes.get("/{program}/vehicles")
    def list_vehicles(program: Name, after: Name | None = None) -> VehiclePage:
        return service.inventory.page(program, after)

    @routes.get("/{program}/vehicles/{vehicle}")
    def vehicle_status(program: Name, vehicle: Name) -> VehicleStatus:
        return service.inventory.status(program, vehicle)

    @routes.get("/{program}/vehicles/{vehicle}/history")
    def vehicle_history(program: Name, vehicle: Name) -> History:
        return service.inventory.history(program, vehicle)

    @routes.post("/{program}/vehicles/{vehicle}/retirement", status_code=204)
    def retire(program: Name, vehicle: Name, retirement: Retirement) -> None:
        service.inventory.retire(program, vehicle, retirement)

    @routes.post("/{program}/assignments")
    def assign(program: Name, assignment: Assignment) -> Assigned:
        return service.inventory.assign(program, assignment)

    return routes


def _simulation_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix="/v1/simulation/programs")

    @routes.post("", status_code=201)
    def create_simulated_program(program: NewSimulatedProgram) -> OnlineKeys:
        return service.programs.create(program)

    @routes.put("/{program}/clock", status_code=204)
    def set_clock(program: Name, offset: ClockOffset) -> None:
        service.programs.set_clock_offset(program, offset.seconds)

    @routes.put("/{program}/next-keys", status_code=204)
    def import_next_keys(program: Name, imported: ImportedKeys) -> None:
        service.key_maker.import_next_keys(program, imported)

    @routes.post("/{program}/laxity", status_code=204)
    def be_lax(program: Name, chosen: VehicleIds) -> None:
        service.laboratory.be_lax(program, chosen)

    @routes.put("/{program}/copies/{twin}", status_code=204)
    def copy_program(program: Name, twin: Name) -> None:
        service.laboratory.copy(program, twin)

    @routes.delete("/{program}", status_code=204)
    def delete_program(program: Name) -> None:
        service.laboratory.delete(program)

    return routes


def _metadata_name(name: str) -> MetadataName:
    if parsed := MetadataName.parse(name):
        return parsed
    raise NotFound("metadata is named timestamp.json or VERSION.ROLE.json")


def _signed_json(data: bytes) -> Response:
    return Response(data, media_type="application/json")
