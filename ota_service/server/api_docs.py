"""A service's OpenAPI document, and a page made from it that needs no script and no asset."""

from importlib.resources import files
from typing import Any

from ota_service.messages.errors import ErrorReply
from ota_service.server.access import Access

PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_SCHEMAS = "#/components/schemas/"


def describe_guards(document: dict[str, Any], access: Access) -> None:
    """Add what FastAPI cannot see: who needs the token, and the true form of an error."""
    components = document.setdefault("components", {})
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schemas = components.setdefault("schemas", {})
    error = ErrorReply.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas |= error.pop("$defs") | {"ErrorReply": error}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    content = {"application/json": {"schema": {"$ref": _SCHEMAS + "ErrorReply"}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if access.is_open(path) else [{"token": []}]
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"description": "An error", "content": content}


def docs_page(document: dict[str, Any]) -> str:
    import jinja2  # only here, so that no service waits for it to start

    source = files("ota_service.server").joinpath("templates/docs.html").read_text()
    return jinja2.Environment(autoescape=True).from_string(source).render(document)
