"""What the vehicle port and the operator's commands both need to know about it."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self

from ota_core.errors import InvalidInput
from ota_service.messages.programs import Message

# Digits alone would be a mistyped IP address, or a port.
_HOST_NAME = re.compile(r"(?![0-9.]+$)(?=.{1,253}$)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)


class Announcement(Message):
    """Written by the port as it starts, and copied into provisioning files."""

    url: str
    ca_certificate: str


@dataclass(frozen=True)
class Address:
    host: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """`HOST` or `HOST:PORT`, with an IPv6 host in brackets."""
        match = re.fullmatch(r"(?:\[([^]]+)\]|([^:]+))(?::([0-9]{1,5}))?", text)
        if match and int(match[3] or 0) <= 65535:
            address = cls(match[1] or match[2], int(match[3]) if match[3] else None)
            if address.ip or (match[2] and _HOST_NAME.fullmatch(address.host)):
                return address
        raise InvalidInput(f"{text!r} is not an address such as 192.0.2.7:8443 or [::1]:8443")

    @property
    def ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address(self.host)
        except ValueError:
            return None

    @property
    def is_wildcard(self) -> bool:
        return self.ip is not None and self.ip.is_unspecified

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"
