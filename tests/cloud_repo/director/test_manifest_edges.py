"""Manifests that break one rule each, put to the checks without a database."""

import json

import pytest

from cloud_repo.director.manifests import authentic_manifest, recount, require_fresh
from cloud_repo.inventory.identities import ReportingEcu
from cloud_repo.storage.tables import EcuRow
from ota_core.uptane.identity import fingerprint
from ota_core.uptane.messages import MAX_REPORT_BYTES, Succession, VehicleManifest
from support.checks import rejected
from support.cloud import Cloud
from support.keys import suite_keys

ECU = "car/gateway"
OLD, NEW, CLASSICAL = suite_keys("ml-dsa-44"), suite_keys("ml-dsa-44", 1), suite_keys("ed25519")


def pems(keys):
    return [key.public.to_pem() for key in keys]


def manifest(keys=OLD, successions=(), vehicle="car", primary=ECU):
    report = Cloud().report(ECU, keys, successions=list(successions))
    return VehicleManifest(vehicle=vehicle, primary=primary, reports=[report]).seal(keys)


def heard(data, revoked=None):
    return authentic_manifest(
        data, "car", [ReportingEcu(ECU, "gateway", True, "", pems(OLD), revoked)]
    )[1]


def handing_over(to, ecu=ECU, previous=OLD):
    named = fingerprint(key.public for key in previous)
    succession = Succession(ecu=ecu, previous=named, public_keys=pems(to))
    return manifest(to, [json.loads(succession.seal(OLD + to))])


def test_a_manifest_may_fill_its_limit():
    assert list(heard(manifest().ljust(2 * MAX_REPORT_BYTES))) == [ECU]
    with rejected("too-large"):
        heard(manifest().ljust(2 * MAX_REPORT_BYTES + 1))


@pytest.mark.parametrize("claim", [{"vehicle": "van"}, {"primary": "car/brake"}])
def test_a_manifest_names_its_own_vehicle_and_primary(claim):
    assert list(heard(manifest())) == [ECU]
    with rejected("wrong-vehicle", "manifest: it is from"):
        heard(manifest(**claim))


@pytest.mark.parametrize("change", [{"ecu": "van/gateway"}, {"previous": NEW}])
def test_a_change_of_keys_is_for_one_ecu_and_its_present_keys(change):
    assert heard(handing_over(NEW))[ECU].keys == [NEW[0].public]
    with rejected("pq-signature-missing"):
        heard(handing_over(NEW, **change))


def test_an_ecu_cannot_change_to_revoked_keys_or_to_three():
    assert heard(handing_over(CLASSICAL))[ECU].keys == [CLASSICAL[0].public]
    with rejected("pq-signature-missing", "revoked"):
        heard(handing_over(CLASSICAL), revoked="classical")
    with rejected("malformed", "one key, or two"):
        heard(handing_over(OLD + NEW + CLASSICAL))


def test_a_counter_is_taken_only_beyond_the_one_that_was_used():
    require_fresh(heard(manifest()), {ECU: 0}, Cloud().now)
    with rejected("replayed"):
        require_fresh(heard(manifest()), {ECU: 1}, Cloud().now)


def test_new_keys_may_count_afresh_in_a_report_later_than_all_that_were_taken():
    signed = int(Cloud().now.timestamp())
    known = fingerprint(key.public for key in OLD)
    ecu = EcuRow(id=ECU, fingerprint=known, report_counter=2**53 - 1, last_report=signed - 1)
    renewed = heard(handing_over(NEW))[ECU]
    assert (recount(ecu, heard(manifest())[ECU]), recount(ecu, renewed)) == (None, signed - 1)
    ecu.report_counter = renewed.report.counter
    assert recount(ecu, renewed) == signed - 1
    ecu.last_report = signed
    assert recount(ecu, renewed) is None
