"""`report.html`: one file, with no script and nothing fetched."""

import jinja2

from pqota.links import LINKS
from pqota.report.grid import attack_grid, verdict
from pqota.results import Event, Results, summarise
from pqota.scenario.units import describe_duration, describe_size

_MAX_ROWS = 200  # in each run's tables; the JSON files hold everything


def render_page(results: Results) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pqota.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        size=describe_size,
        duration=describe_duration,
        verdict=verdict,
        summarise=summarise,
        story=_story,
    )
    used = {vehicle.link.name for run in results.runs for vehicle in run.vehicles}
    page = environment.get_template("report.html").render(
        results=results,
        grid=attack_grid(results),
        links={name: link for name, link in LINKS.items() if name in used},
        max_rows=_MAX_ROWS,
    )
    return page.encode()


def _story(event: Event) -> tuple[int, str] | None:
    """A line of the timeline, or None for an event in which nothing happened."""
    match event.event, event.details:
        case "release", {"image": image, "groups": groups}:
            text = f"The OEM releases {image} to {', '.join(groups)}."
        case "attack", {"kind": "stop", "groups": groups}:
            text = f"The attacker leaves {', '.join(groups)} alone."
        case "attack", {"kind": kind, "groups": groups}:
            text = f"The attacker starts {kind} on {', '.join(groups)}."
        case "rotate", {"keys": keys}:
            text = f"The OEM replaces the {keys} keys."
        case "fault", {"kind": kind, "groups": groups}:
            text = f"Fault on {', '.join(groups)}: {kind}."
        case "poll", {"vehicle": vehicle, "faults": faults} if faults:
            text = f"{vehicle} is struck by {', '.join(faults)}."
        case "poll", {"vehicle": vehicle, "fell_back": images} if images:
            text = f"{vehicle} falls back from {', '.join(images.values())}."
        case "poll", {"vehicle": vehicle, "rejection": {"code": code, "detail": detail}}:
            text = f"{vehicle} rejects with {code}. {detail}."
        case "poll", {"vehicle": vehicle, "installed": installed, "attacks_read": read} if (
            installed
        ):
            source = "what the attacker sent as " if read else ""
            text = f"{vehicle} installs {source}{', '.join(installed.values())}."
        case "poll", {"vehicle": vehicle, "waiting": str(reason)}:
            text = f"{vehicle} waits: {reason}."
        case _:
            return None
    return event.seconds, text
