"""`report.html`: one file, with no script and nothing fetched."""

from collections import Counter

import jinja2

from ota_core.io.text import printable
from pqota.judge import costs
from pqota.report import campaigns, fleet, timeline, words
from pqota.report.grid import UPTANE, attack_grid
from pqota.report.verdict import headline, verdict_on
from pqota.results.models import KeyResult, Results, RunResult, summarise
from pqota.scenario.model.links import LINKS

_MAX_ROWS = 60  # in any one list; the JSON files hold everything


def render_page(results: Results) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pqota.report"),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        size=words.size,
        time_taken=words.time_taken,
        moment=words.moment,
        counted=words.counted,
        listed=words.listed,
        stolen=words.stolen,
        summarise=summarise,
        grouped="{:,}".format,
    )
    environment.globals.update(
        MAX_ROWS=_MAX_ROWS,
        UPTANE=UPTANE,
        LINKS=LINKS,
        campaigns=campaigns,
        costs=costs,
        fleet=fleet,
        timeline=timeline,
    )
    grid = attack_grid(results)
    page = environment.get_template("report.html").render(
        results=results,
        grid=grid,
        headline=headline(results),
        verdict=verdict_on(results, grid),
        keys_by_role=_keys_by_role,
        algorithms=Counter(
            name for run in results.runs for name in dict.fromkeys(k.algorithm for k in run.keys)
        ),
    )
    return page.encode()


def _visible(value: object) -> object:
    """Escaping leaves control characters in, and some of those reorder the text around them."""
    if hasattr(value, "__html__") or not isinstance(value, str):
        return value
    return printable(value.replace("\n", " "))


def _keys_by_role(run: RunResult) -> dict[str, list[KeyResult]]:
    roles: dict[str, list[KeyResult]] = {}
    for key in run.keys:
        roles.setdefault(key.role, []).append(key)
    return roles
