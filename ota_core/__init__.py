"""What every pqota service shares.

Public: the names below and `ota_core.crypto`. Every other module is private.
"""

from ota_core.errors import InvalidInput, Rejected, RejectionCode, Unavailable

__all__ = ["InvalidInput", "Rejected", "RejectionCode", "Unavailable"]
