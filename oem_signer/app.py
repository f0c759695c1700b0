"""The signer's routes. None of them returns a private key."""

from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request

from oem_signer.api import (
    Endorsements,
    ImageDetails,
    Relisting,
    RootChange,
    Rotation,
    SimulatedRotation,
    SupplierDelegation,
    SupplierDelegations,
    SurvivingMetadata,
)
from oem_signer.holders import Proposal
from oem_signer.signer import Signer
from ota_core.config.fields import Name
from ota_core.uptane.targets import Target
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.messages.programs import (
    ClockOffset,
    NewProgram,
    NewSimulatedProgram,
    Publication,
    RotationReport,
)
from ota_service.server.app import body_chunks, new_app


def create_app(signer: Signer, token: str, *, simulation: bool) -> FastAPI:
    app = new_app("pqota signer", token)
    app.include_router(_operator_routes(signer))
    if simulation:
        app.include_router(_simulation_routes(signer))
    return app


def _operator_routes(signer: Signer) -> APIRouter:
    routes = APIRouter(prefix="/v1/programs")

    @routes.post("", status_code=201)
    def create_program(program: NewProgram) -> Publication:
        return signer.create_program(program)

    @routes.put("/{program}/images/{name}", max_body_size=MAX_IMAGE_BYTES)
    def add_image(
        program: Name, name: Name, details: Annotated[ImageDetails, Query()], request: Request
    ) -> Target:
        return signer.add_image(program, name, details, body_chunks(request))

    @routes.put("/{program}/packages/{name}", max_body_size=MAX_IMAGE_BYTES)
    def sign_package(
        program: Name, name: Name, details: Annotated[ImageDetails, Query()], request: Request
    ) -> Target:
        return signer.sign_package(program, name, details, body_chunks(request))

    @routes.put("/{program}/delegations", status_code=204)
    def delegate(program: Name, listed: SupplierDelegations) -> None:
        signer.delegate(program, listed.delegations)

    @routes.get("/{program}/delegations")
    def list_delegations(program: Name) -> SupplierDelegations:
        return SupplierDelegations(delegations=signer.delegations(program))

    @routes.post("/{program}/delegations", status_code=204)
    def add_delegation(program: Name, delegation: SupplierDelegation) -> None:
        signer.add_delegation(program, delegation)

    @routes.delete("/{program}/delegations/{role}", status_code=204)
    def remove_delegation(program: Name, role: Name) -> None:
        signer.remove_delegation(program, role)

    @routes.put("/{program}/proposal")
    def propose_roots(program: Name, change: RootChange) -> Proposal:
        return signer.propose_roots(program, change)

    @routes.post("/{program}/proposal/endorsements")
    def publish_proposed(program: Name, order: Endorsements) -> RotationReport:
        return signer.publish_proposed(program, order)

    @routes.post("/{program}/rotation")
    def rotate(program: Name, rotation: Rotation) -> RotationReport:
        return signer.rotate(program, rotation)

    @routes.post("/{program}/renewal", status_code=204)
    def renew(program: Name) -> None:
        signer.renew(program)

    @routes.post("/{program}/recovery/roots")
    def catch_up(program: Name, survivors: SurvivingMetadata) -> Publication:
        return signer.catch_up(program, survivors)

    @routes.post("/{program}/recovery/targets", status_code=204)
    def list_again(program: Name, relisting: Relisting) -> None:
        signer.list_again(program, relisting)

    return routes


def _simulation_routes(signer: Signer) -> APIRouter:
    routes = APIRouter(prefix="/v1/simulation/programs")

    @routes.post("", status_code=201)
    def create_simulated_program(program: NewSimulatedProgram) -> Publication:
        return signer.create_program(program)

    @routes.put("/{program}/clock", status_code=204)
    def set_clock(program: Name, offset: ClockOffset) -> None:
        signer.set_clock_offset(program, offset.seconds)

    @routes.post("/{program}/rotation")
    def rotate_to_imported_keys(program: Name, rotation: SimulatedRotation) -> RotationReport:
        return signer.rotate(program, rotation)

    @routes.put("/{program}/copies/{twin}", status_code=204)
    def copy_program(program: Name, twin: Name) -> None:
        signer.copy_program(program, twin)

    @routes.delete("/{program}", status_code=204)
    def delete_program(program: Name) -> None:
        signer.delete_program(program)

    return routes
