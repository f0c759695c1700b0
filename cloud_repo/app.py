"""The repository's routes."""

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from cloud_repo.api import Assignment, Enrolment, VehicleStatus
from cloud_repo.service import CloudRepository
from ota_core.fields import Name, Sha256
from ota_core.uptane.layout import PUBLIC_PREFIX, MetadataName, TargetName
from ota_core.uptane.messages import TimeRequest
from ota_service.errors import NotFound
from ota_service.programs import (
    ClockOffset,
    NewProgram,
    NewSimulatedProgram,
    OnlineKeys,
    Publication,
)
from ota_service.web import MAX_PACKAGE_BYTES, body_chunks, new_app


def create_app(service: CloudRepository, token: str, *, simulation: bool) -> FastAPI:
    app = new_app("pqota repository", token)
    app.include_router(_vehicle_routes(service))
    app.include_router(_operator_routes(service))
    if simulation:
        app.include_router(_simulation_routes(service))
    return app


def _vehicle_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix=PUBLIC_PREFIX + "/{program}")

    @routes.get("/image/metadata/{name}")
    def image_metadata(program: Name, name: str) -> Response:
        return _signed_json(service.images.metadata(program, _metadata_name(name)))

    @routes.get("/image/targets/{name}")
    def package(program: Name, name: str) -> Response:
        if (target := TargetName.parse(name)) is None:
            raise NotFound("packages are named SHA256.NAME")
        length, chunks = service.images.package(program, target)
        return StreamingResponse(
            chunks, headers={"Content-Length": str(length)}, media_type="application/octet-stream"
        )

    @routes.post("/director/time")
    def attest_time(program: Name, request: TimeRequest) -> Response:
        return _signed_json(service.director.attest_time(program, request))

    @routes.post("/director/{vehicle}/manifest", status_code=204)
    def receive_manifest(program: Name, vehicle: Name, request: Request) -> None:
        service.director.receive_manifest(program, vehicle, b"".join(body_chunks(request)))

    @routes.get("/director/{vehicle}/metadata/{name}")
    def director_metadata(program: Name, vehicle: Name, name: str) -> Response:
        return _signed_json(service.director.metadata(program, vehicle, _metadata_name(name)))

    return routes


def _operator_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix="/v1/programs")

    @routes.post("", status_code=201)
    def create_program(program: NewProgram) -> OnlineKeys:
        return service.programs.create(program)

    @routes.get("/{program}/keys")
    def online_keys(program: Name) -> OnlineKeys:
        return service.programs.online_keys(program)

    @routes.put("/{program}/packages/{sha256}", status_code=204, max_body_size=MAX_PACKAGE_BYTES)
    def store_package(program: Name, sha256: Sha256, request: Request) -> None:
        service.images.store_package(program, sha256, body_chunks(request))

    @routes.put("/{program}/publication", status_code=204)
    def publish(program: Name, publication: Publication) -> None:
        service.images.publish(program, publication)

    @routes.post("/{program}/vehicles", status_code=204)
    def enrol(program: Name, enrolment: Enrolment) -> None:
        service.inventory.enrol(program, enrolment)

    @routes.get("/{program}/vehicles/{vehicle}")
    def vehicle_status(program: Name, vehicle: Name) -> VehicleStatus:
        return service.inventory.status(program, vehicle)

    @routes.post("/{program}/assignments", status_code=204)
    def assign(program: Name, assignment: Assignment) -> None:
        service.inventory.assign(program, assignment)

    return routes


def _simulation_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix="/v1/simulation/programs")

    @routes.post("", status_code=201)
    def create_simulated_program(program: NewSimulatedProgram) -> OnlineKeys:
        return service.programs.create(program)

    @routes.put("/{program}/clock", status_code=204)
    def set_clock(program: Name, offset: ClockOffset) -> None:
        service.programs.set_clock_offset(program, offset.seconds)

    return routes


def _metadata_name(name: str) -> MetadataName:
    if parsed := MetadataName.parse(name):
        return parsed
    raise NotFound("metadata is named timestamp.json or VERSION.ROLE.json")


def _signed_json(data: bytes) -> Response:
    return Response(data, media_type="application/json")
