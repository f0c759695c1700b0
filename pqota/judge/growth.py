"""Whether a run's metadata is outgrowing an ECU, which the next releases would show."""

from collections.abc import Mapping

from ota_service.messages.programs import Room

GROWTH = "Metadata grows with each release"


def growth_caveats(rooms: Mapping[str, Room]) -> list[str]:
    return [
        f"{GROWTH}, and {document} ends at a size that is {warning}."
        for document, room in rooms.items()
        for warning in room.warnings()
    ]
