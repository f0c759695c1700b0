"""One declaration of a route, called by its client and served by `bind`."""

from contextlib import closing

import pytest
from pydantic import BaseModel

from ota_core import InvalidInput
from ota_core.config.fields import Name
from ota_service.client.api import Api, Chunks, route
from ota_service.client.service import ServiceClient
from ota_service.server.app import new_app
from ota_service.server.binding import bind
from support.serving import serving


class Note(BaseModel):
    text: str
    tags: list[str] = []


class Notes(Api):
    @route("POST", "/notes/{name}")
    def echo(self, name: Name, note: Note, suffix: str | None = None, /) -> Note: ...

    @route("PUT", "/notes/{name}", max_body_size=10)
    def store(self, name: Name, note: Note, data: Chunks, /) -> None: ...

    @route("GET", "/notes/{name}")
    def fetch(self, name: Name, /) -> Chunks: ...


@pytest.fixture(scope="module")
def notes():
    app, stored = new_app("notes", "token"), {}

    def store(name, note, data):
        stored[name] = note.model_dump_json().encode() + b"".join(data)

    bind(app, Notes.echo, lambda name, note, suffix: Note(text=f"{name} {note.text} {suffix}"))
    bind(app, Notes.store, store)
    bind(app, Notes.fetch, lambda name: [stored[name]])
    with serving(app) as url, closing(ServiceClient("notes", url, "token")) as client:
        yield Notes(client)


@pytest.mark.parametrize("suffix", [None, "", "a&b=c #?/%2F+é"])
def test_each_argument_reaches_the_handler_as_it_was_given(notes, suffix):
    assert notes.echo("n", Note(text="x"), suffix) == Note(text=f"n x {suffix}")


def test_a_model_travels_in_the_query_beside_a_stream(notes):
    note = Note(text="a&b", tags=["1", "2=3"])
    assert notes.store("n", note, [b"da", b"ta"]) is None
    assert b"".join(notes.fetch("n")) == note.model_dump_json().encode() + b"data"
    with pytest.raises(InvalidInput, match="at most 10 bytes"):
        notes.store("n", note, [b"eleven byte"])


@pytest.mark.parametrize("name", ["", "..", "a/b", "a?b", "a#b", "%2e", "a b", "{name}"])
def test_no_name_can_lead_to_another_route(name):
    with pytest.raises(InvalidInput, match="not a valid name"):
        Notes(channel=None).echo(name, Note(text=""))
