"""A holder has only the proposer's word for the Root that a draft replaces."""

from datetime import UTC, datetime

import pytest

from oem_signer.holders import Proposal
from ota_core.errors import InvalidInput
from ota_core.uptane.issuing import issue_root
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.tuf_keys import signers
from pqota.operator.holder import describe
from support.keys import suite_keys


def test_a_forged_earlier_root_hides_no_key_of_the_draft():
    (thief,) = suite_keys("ed25519", 1)

    def root(version):
        keys = {role: [thief.public] for role in Role}
        return issue_root(version, datetime(2031, 1, 1, tzinfo=UTC), keys, signers([thief]))

    def shown(version):
        current, drafts = ({Repository.IMAGE: root(each).decode()} for each in (4, version))
        return list(describe(Proposal(program="line", current=current, drafts=drafts)))

    for role in ("root", "targets", "package"):
        assert f"  as before, {role} needs 1 of ed25519 {thief.public.fingerprint}" in shown(5)
    with pytest.raises(InvalidInput, match="does not follow"):
        shown(6)
