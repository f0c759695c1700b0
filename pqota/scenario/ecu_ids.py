"""How ECUs are named, in scenarios and for real vehicles alike."""

from collections import Counter
from collections.abc import Iterator, Sequence


def ecu_ids(vehicle: str, hardware: Sequence[str]) -> Iterator[str]:
    total = Counter(hardware)
    seen: Counter[str] = Counter()
    for each in hardware:
        seen[each] += 1
        # The number comes first, where no hardware id can imitate it.
        number = f"#{seen[each]}" if total[each] > 1 else ""
        yield f"{vehicle}{number}/{each}"
