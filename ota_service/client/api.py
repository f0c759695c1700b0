"""A service's routes as typed methods. One declaration serves both its callers and its server.

A method's arguments say how a request is made. Those that the path names go in the path, a model
is the JSON body, `Chunks` are a streamed body, and the rest form the query. Beside a streamed
body, a model's fields form the query.
"""

import functools
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast, get_args
from urllib.parse import urlencode

from pydantic import BaseModel

from ota_core.config.fields import check_name

Chunks = Iterable[bytes]
_Method = TypeVar("_Method", bound=Callable[..., Any])


class Channel(Protocol):
    """Carries requests to one service."""

    def check_health(self, timeout: float = 5) -> None: ...

    def send(self, method: str, path: str, message: BaseModel | None = None) -> bytes: ...

    def upload(self, path: str, chunks: Chunks) -> bytes: ...

    def download(self, path: str) -> Chunks: ...


class Api:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    signature: inspect.Signature  # without `self`
    options: Mapping[str, Any]  # for the server alone

    def call(self, channel: Channel, *given: Any) -> object:
        query = self.signature.bind(*given).arguments
        in_path = [name for name in query if f"{{{name}}}" in self.path]
        path = self.path.format(**{name: check_name(query.pop(name)) for name in in_path})
        model = query.pop(self.name_of(BaseModel), None)
        chunks = query.pop(self.name_of(Chunks), None)
        if model is not None and chunks is not None:
            query |= model.model_dump(mode="json")
        if flat := {name: _in_query(value) for name, value in query.items() if value is not None}:
            path += "?" + urlencode(flat, doseq=True)
        returned = self.signature.return_annotation
        if returned == Chunks:
            return channel.download(path)
        if chunks is None:
            reply = channel.send(self.method, path, model)
        else:
            reply = channel.upload(path, chunks)
        if returned is None:
            return None
        return reply if returned is bytes else returned.model_validate_json(reply)

    def name_of(self, kind: Any) -> str:
        """Of the argument that is `Chunks`, or a model. Empty if there is none."""
        for name, parameter in self.signature.parameters.items():
            choices = (parameter.annotation, *get_args(parameter.annotation))  # it may be optional
            if any(kind in (each, *getattr(each, "__mro__", ())) for each in choices):
                return name
        return ""


def route(method: str, path: str, **options: Any) -> Callable[[_Method], _Method]:
    """`options` are `media_type`, for a reply of bytes, and those of a FastAPI route."""

    def declare(stub: _Method) -> _Method:
        signature = inspect.signature(stub)
        arguments = list(signature.parameters.values())[1:]
        declared = Route(method, path, signature.replace(parameters=arguments), options)

        @functools.wraps(stub)
        def call(self: Api, *given: Any) -> object:
            return declared.call(self.channel, *given)

        vars(call)["route"] = declared
        return cast(_Method, call)

    return declare


def _in_query(value: object) -> object:
    return json.dumps(value) if isinstance(value, dict) else value
