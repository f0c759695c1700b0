"""Numbers and lists as the report and the terminal write them."""

from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """`a, b and c`: each once, and cut short so that a large fleet still fits on a screen."""
    unique = list(dict.fromkeys(items))
    if len(unique) > most:
        unique[most - 1 :] = [f"{len(unique) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(unique[:-1]), *unique[-1:])))


def size(count: float) -> str:
    units = (("TiB", 1024**4), ("GiB", 1024**3), ("MiB", 1024**2), ("KiB", 1024))
    return next((f"{count / n:,.1f} {unit}" for unit, n in units if count >= n), f"{count:.0f} B")


def time_taken(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:,.0f} min"
    if seconds >= 0.1:
        return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds:.2f} s"
    return f"{seconds * 1000:.1f} ms"


def moment(seconds: int) -> str:
    """Simulated time since the program began."""
    days, rest = divmod(seconds, 86400)
    clock = f" {rest // 3600:02}:{rest // 60 % 60:02}" + (f":{rest % 60:02}" if rest % 60 else "")
    return f"Day {days}{clock if rest else ''}"


def stolen(keys: list[str]) -> str:
    if not keys:
        return "no keys"
    return keys[0] if keys[0].endswith(" key") else f"the {listed(keys, 12)} keys"
