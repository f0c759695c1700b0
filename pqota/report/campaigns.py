"""A campaign in words, for the page and the terminal."""

from collections.abc import Mapping

from pqota.report.words import counted, moment
from pqota.results.models import CampaignResult, Pause, RunResult
from pqota.scenario.model.units import describe_duration


def standings(run: RunResult) -> list[str]:
    """Those that some vehicle ended in."""
    names = run.campaigns[0].counts
    return [name for name in names if any(each.counts[name] for each in run.campaigns)]


def in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "nobody"


def ending(campaign: CampaignResult) -> str:
    if campaign.state == "complete":
        return "complete"
    return f"{campaign.state} at wave {campaign.wave} of {len(campaign.waves)}"


def reach(campaign: CampaignResult) -> str:
    tried = campaign.vehicles - campaign.untouched
    return f"{tried:,} of {counted(campaign.vehicles, 'vehicle')} tried it"


def limits(campaign: CampaignResult) -> str:
    soak = f" Each wave must stay healthy for {describe_duration(campaign.soak)}."
    return (
        f"It pauses if over {campaign.max_failed:g}% of the vehicles reached have failed, or over "
        f"{campaign.max_silent:g}% are silent or stalled for "
        f"{describe_duration(campaign.silent_after)}.{soak if campaign.soak else ''}"
    )


def why(pause: Pause) -> str:
    return f"{moment(pause.seconds)}, paused in wave {pause.wave}: {pause.reason}."
