"""`pqota campaign`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from ota_core.errors import InvalidInput, suggest
from pqota.cli.common import AsJson, Data, Program, command_group, connected, print_table, say
from pqota.scenario.model.units import describe_duration, parse_duration, parse_share

if TYPE_CHECKING:
    from cloud_repo.campaigns.api import CampaignStatus

commands = command_group("campaign", "Release in waves, which stop if vehicles fail or go silent.")
_Name = Annotated[str, typer.Argument(metavar="NAME")]
_MaxFailed = Annotated[
    str | None, typer.Option(metavar="N%", help="Pause if more have failed. At first 2%.")
]
_MaxSilent = Annotated[
    str | None, typer.Option(metavar="N%", help="Pause if more are silent. At first 10%.")
]


@commands.command()
def start(
    name: _Name,
    image: Annotated[list[str], typer.Option(metavar="NAME", help="Once for each of a group.")],
    program: Program,
    waves: Annotated[
        str | None, typer.Option(metavar="SHARES", help="Default: 1%,10%,50%,100%.")
    ] = None,
    max_failed: _MaxFailed = None,
    max_silent: _MaxSilent = None,
    silent_after: Annotated[
        str | None, typer.Option(metavar="TIME", help="Default: '3 days'.")
    ] = None,
    soak: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long each wave must stay healthy.")
    ] = None,
    vehicle: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only these. Default: all.")
    ] = None,
    data: Data = None,
) -> None:
    """Start the first wave. Publish the images beforehand, with --no-assign.

    Example: pqota campaign start spring --program sedan --image brake-2 --waves 5%,25%,100%
    """
    shares = None if waves is None else [parse_share(each) for each in waves.split(",")]
    rules = {
        **_limits(max_failed, max_silent),
        "silent_after": None if silent_after is None else parse_duration(silent_after),
        "soak": None if soak is None else parse_duration(soak),
    }
    with connected(data) as operator:
        _show(
            operator.start_campaign(
                program, rules, id=name, images=image, waves=shares, vehicles=vehicle or None
            )
        )


@commands.command()
def pause(name: _Name, program: Program, data: Data = None) -> None:
    """Take the offer back from every vehicle that has not installed it.

    Example: pqota campaign pause spring --program sedan
    """
    with connected(data) as operator:
        _show(operator.repository.pause_campaign(program, name))


@commands.command()
def resume(
    name: _Name,
    program: Program,
    max_failed: _MaxFailed = None,
    max_silent: _MaxSilent = None,
    data: Data = None,
) -> None:
    """Go on. This is refused while a count is over its limit.

    Example: pqota campaign resume spring --program sedan --max-failed 5%
    """
    from cloud_repo.campaigns.api import Resumption

    with connected(data) as operator:
        limits = Resumption(**_limits(max_failed, max_silent))
        _show(operator.repository.resume_campaign(program, name, limits))


@commands.command()
def cancel(name: _Name, program: Program, data: Data = None) -> None:
    """End it for good. Vehicles that have installed its images keep them.

    Example: pqota campaign cancel spring --program sedan
    """
    with connected(data) as operator:
        _show(operator.repository.cancel_campaign(program, name))


@commands.command()
def show(name: _Name, program: Program, as_json: AsJson = False, data: Data = None) -> None:
    """Count each wave's vehicles, by their signed reports.

    Example: pqota campaign show spring --program sedan
    """
    with connected(data) as operator:
        status = operator.repository.campaign_status(program, name)
    if as_json:
        typer.echo(status.model_dump_json())
    else:
        _show(status)


@commands.command("list")
def list_campaigns(program: Program, as_json: AsJson = False, data: Data = None) -> None:
    """List the campaigns, oldest first.

    Example: pqota campaign list --program sedan
    """
    with connected(data) as operator:
        listed = operator.repository.list_campaigns(program)
    if as_json:
        typer.echo(listed.model_dump_json())
        return
    rows = (
        (
            each.id,
            ",".join(each.images),
            each.state,
            f"{each.wave}/{len(each.waves)}",
            ", ".join(f"{count} {name}" for name, count in each.counts.items() if count),
        )
        for each in listed.campaigns
    )
    print_table(("CAMPAIGN", "IMAGES", "STATE", "WAVE", "VEHICLES"), rows)


@commands.command()
def vehicles(
    name: _Name,
    program: Program,
    only: Annotated[
        str | None, typer.Option(metavar="STANDING", help="Such as failed or silent.")
    ] = None,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """List a campaign's vehicles.

    Example: pqota campaign vehicles spring --program sedan --only failed
    """
    from cloud_repo.campaigns.api import MemberState

    if only is not None and only not in set(MemberState):
        raise InvalidInput(f"unknown standing {only!r}; {suggest(only, MemberState)}")
    with connected(data) as operator:
        state = MemberState(only) if only else None
        members = list(operator.repository.all_campaign_vehicles(program, name, state))
    if as_json:
        typer.echo(json.dumps({"vehicles": [each.model_dump(mode="json") for each in members]}))
    else:
        rows = ((e.vehicle, e.wave, e.standing, ",".join(e.causes)) for e in members)
        print_table(("VEHICLE", "WAVE", "STANDING", "CAUSE"), rows)


def _limits(max_failed: str | None, max_silent: str | None) -> dict[str, float | None]:
    given = {"max_failed": max_failed, "max_silent": max_silent}
    return {name: None if text is None else parse_share(text) for name, text in given.items()}


def _show(status: "CampaignStatus") -> None:
    from cloud_repo.campaigns.api import points_to

    because, rules = f": {status.reason}" if status.reason else "", status.rules
    say(f"{status.id} ({', '.join(status.images)}) is {status.state}{because}")
    say(
        f"Limits: {rules.max_failed:g}% failed; {rules.max_silent:g}% silent or stalled "
        f"for {describe_duration(rules.silent_after)}"
    )
    rows = (
        (
            number,
            f"{wave.share:g}%",
            f"{wave.started:%Y-%m-%d %H:%M} UTC" if wave.started else "-",
            *wave.counts.values(),
        )
        for number, wave in enumerate(status.waves, start=1)
    )
    print_table(("WAVE", "UP TO", "STARTED", *(name.upper() for name in status.counts)), rows)
    for cause, count in status.causes.items():
        say(f"{count:,} failed as {cause}, which points to {points_to(cause)}")
