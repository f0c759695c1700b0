"""The operator's calls about campaigns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from cloud_repo.campaigns.api import (
    CampaignList,
    CampaignMember,
    CampaignStatus,
    MemberPage,
    MemberState,
    NewCampaign,
    Resumption,
)
from ota_core.config.fields import check_name
from ota_core.errors import InvalidInput, suggest
from ota_service.messages.programs import Message
from pqota.operator.tasks import Operator, program_path, users_values


@dataclass(frozen=True)
class ProgramCampaigns:
    operator: Operator
    program: str

    def start(self, rules: Mapping[str, object], **fields: object) -> CampaignStatus:
        """What is None takes its default."""
        with users_values():
            new = NewCampaign.model_validate(_given(fields) | {"rules": _given(rules)})
        self.operator.renew(self.program)
        return self._ask("POST", self._path(), new)

    def pause(self, name: str) -> CampaignStatus:
        return self._ask("POST", f"{self._path(name)}/pause")

    def resume(self, name: str, **limits: float | None) -> CampaignStatus:
        return self._ask("POST", f"{self._path(name)}/resumption", Resumption(**limits))

    def cancel(self, name: str) -> CampaignStatus:
        return self._ask("POST", f"{self._path(name)}/cancellation")

    def status(self, name: str) -> CampaignStatus:
        return self._ask("GET", self._path(name))

    def listed(self) -> CampaignList:
        return self.operator.repository.ask(CampaignList, "GET", self._path())

    def members(self, name: str, standing: str | None) -> Iterator[CampaignMember]:
        if standing is not None and standing not in set(MemberState):
            raise InvalidInput(f"unknown standing {standing!r}; {suggest(standing, MemberState)}")
        query = _given({"standing": standing})
        while True:
            path = f"{self._path(name)}/vehicles?{urlencode(query)}"
            if not (page := self.operator.repository.ask(MemberPage, "GET", path).vehicles):
                return
            yield from page
            query["after"] = page[-1].vehicle

    def _ask(self, method: str, path: str, message: Message | None = None) -> CampaignStatus:
        return self.operator.repository.ask(CampaignStatus, method, path, message)

    def _path(self, name: str | None = None) -> str:
        own = "" if name is None else f"/{check_name(name)}"
        return f"{program_path(self.program)}/campaigns{own}"


def _given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
