"""NewHope, for comparison only. An unknown variant or a wrong length raises ValueError."""

from collections.abc import Callable

def keypair(variant: str, seed: bytes, /) -> tuple[bytes, bytes]:
    """The public key and the secret key, from 64 random bytes."""

def encapsulate(variant: str, public_key: bytes, seed: bytes, /) -> tuple[bytes, bytes]:
    """The ciphertext and the shared secret, from 32 random bytes."""

def decapsulate(variant: str, secret_key: bytes, ciphertext: bytes, /) -> bytes: ...
def stack_used(function: Callable[[], object], /) -> int:
    """The bytes of C stack that one call uses, up to 128 KiB."""
