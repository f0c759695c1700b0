"""What a holder of Root keys does on a machine of their own. No services, and no network."""

import secrets
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import Field, TypeAdapter

from oem_signer.holders import Endorsement, Holder, Proposal
from ota_core.config.fields import check_name
from ota_core.crypto.algorithms import ALGORITHMS, Suite
from ota_core.errors import InvalidInput
from ota_core.keys.generation import generate_keys
from ota_core.keys.pairs import ExportableKey, PublicKey
from ota_core.uptane.envelope import Envelope, seal
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.trust import Trust
from ota_core.uptane.tuf_keys import signers
from ota_service.messages.programs import Message, requirement, roles_of, root_changes

MIN_PASSPHRASE = 12
_PEMS = TypeAdapter(dict[Repository, list[str]])


class KeyFile(Message):
    """Our own container, since Falcon and Dilithium keys have no PKCS#8 form."""

    format: Literal[1] = 1  # scrypt with N=2^17, r=8 and p=1, then AES-256-GCM
    holder: Holder  # authenticated with the keys
    salt: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    nonce: Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
    ciphertext: str

    @classmethod
    def generate(cls, name: str, program: str, suite: Suite, passphrase: str) -> Self:
        if len(passphrase) < MIN_PASSPHRASE:
            raise InvalidInput(f"a passphrase has at least {MIN_PASSPHRASE} characters")
        keys = {repository: generate_keys(suite) for repository in Repository}
        public = {each: [key.public.to_pem() for key in own] for each, own in keys.items()}
        holder = Holder(name=check_name(name), program=check_name(program), public_keys=public)
        private = _PEMS.dump_json({each: [k.to_pem() for k in own] for each, own in keys.items()})
        salt, nonce = secrets.token_bytes(16), secrets.token_bytes(12)
        sealed = _cipher(passphrase, salt).encrypt(nonce, private, _label(holder))
        return cls(holder=holder, salt=salt.hex(), nonce=nonce.hex(), ciphertext=sealed.hex())

    def duties(self, proposal: Proposal) -> list[Repository]:
        """The drafts that this holder's signature would count for."""
        found = [
            name
            for name, old, new in _pairs(proposal)
            if {*_root_keys(old), *_root_keys(new)}.intersection(self.holder.keys(name))
        ]
        if proposal.program != self.holder.program or not found:
            raise InvalidInput(f"{self.holder.name} holds no Root key of this proposal")
        return found

    def endorse(self, proposal: Proposal, passphrase: str) -> Endorsement:
        duties, keys = self.duties(proposal), self._unlocked(passphrase)
        signatures = {}
        for name in duties:
            signed = Envelope.parse(proposal.drafts[name].encode()).signed
            own = Envelope.parse(seal(signed, signers(keys[name]))).signatures
            signatures[name] = {key: signature.hex() for key, signature in own.items()}
        return Endorsement(holder=self.holder.name, proposal=proposal.digest, signatures=signatures)

    def _unlocked(self, passphrase: str) -> dict[Repository, list[ExportableKey]]:
        cipher, nonce = _cipher(passphrase, bytes.fromhex(self.salt)), bytes.fromhex(self.nonce)
        try:
            private = cipher.decrypt(nonce, bytes.fromhex(self.ciphertext), _label(self.holder))
        except (InvalidTag, ValueError):
            raise InvalidInput("the passphrase is wrong, or the key file is damaged") from None
        pems = _PEMS.validate_json(private)
        return {name: [ExportableKey.from_pem(pem) for pem in own] for name, own in pems.items()}


def describe(proposal: Proposal) -> Iterator[str]:
    """From the bytes that would be signed, and not from anybody's account of them.

    The proposer also supplies the Roots that they replace, and could forge those so that nothing
    seems to change. So every role is shown, changed or not.
    """
    yield f"Proposal {proposal.digest[:32]} for {proposal.program}"
    for name, old, new in _pairs(proposal):
        yield f"{name.title()} Root {new.root.version}, until {new.root.signed.expires:%Y-%m-%d}:"
        changes = root_changes(old, new, name)
        yield from (f"  {change}" for change in changes)
        whole = (requirement(new, role) for role in roles_of(name))
        yield from (f"  as before, {each}" for each in whole if each not in changes)


def _pairs(proposal: Proposal) -> Iterator[tuple[Repository, Trust, Trust]]:
    if proposal.current.keys() != proposal.drafts.keys():
        raise InvalidInput("the proposal is damaged")
    for name, draft in proposal.drafts.items():
        current = Trust.first(proposal.current[name].encode())
        proposed = Trust.accepted(draft.encode(), ALGORITHMS)
        if proposed.root.version != current.root.version + 1:
            raise InvalidInput(f"the proposed {name} Root does not follow the one that it replaces")
        yield name, current, proposed


def _root_keys(trust: Trust) -> list[PublicKey]:
    return list(trust.authority(Role.ROOT).keys.values())


def _label(holder: Holder) -> bytes:
    keys = (key.fingerprint for name in Repository for key in holder.keys(name))
    return " ".join([holder.program, holder.name, *keys]).encode()


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return AESGCM(Scrypt(salt, length=32, n=2**17, r=8, p=1).derive(typed))
