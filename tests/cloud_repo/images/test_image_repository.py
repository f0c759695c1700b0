from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from tuf.api.metadata import Root

from ota_core import InvalidInput
from ota_core.uptane.issuing import issue_targets
from ota_core.uptane.layout import KeyRole, MetadataName, Repository, Role
from ota_core.uptane.metadata import listed_targets, parse, role_entry
from ota_core.uptane.targets import entries
from ota_core.uptane.trust import Trust
from ota_core.uptane.tuf_keys import signers
from ota_service.messages.errors import Conflict
from ota_service.messages.programs import load_keys
from support.checks import rejected
from support.cloud import PROGRAM
from support.serving import http


def resolve(cloud):
    """Timestamp to Targets, as a client would: the Timestamp's version, and the listed names."""

    def get(role, version=None):
        return cloud.service.images.metadata(PROGRAM, MetadataName(role, version))

    trust = Trust.first(get(Role.ROOT, 1))
    timestamp = trust.timestamp(get(Role.TIMESTAMP), None, cloud.now)
    listed = timestamp.signed.snapshot_meta
    snapshot = trust.snapshot(get(Role.SNAPSHOT, listed.version), listed, None, cloud.now)
    listed = listed_targets(snapshot.signed)
    targets = trust.targets(get(Role.TARGETS, listed.version), listed, None, cloud.now)
    return timestamp.version, sorted(target.image.name for target in entries(targets.signed))


def publication_listing(cloud, targets, version, role=KeyRole.IMAGE_TARGETS):
    keys = signers(load_keys(cloud.vault.load(PROGRAM).private_keys)[role])
    signed = issue_targets(version, cloud.now, targets, keys, None).decode()
    return cloud.first.model_copy(update={"image_targets": signed})


def test_each_role_of_each_repository_has_its_own_keys(cloud):
    roots = {name: parse(Root, cloud.first.roots[name][0].encode()).signed for name in Repository}
    ids = [
        name for role in KeyRole for name in role_entry(roots[role.repository], role.role).keyids
    ]
    assert len(set(ids)) == len(ids) == 10


def test_a_published_package_is_served_under_its_hash(cloud, tmp_path):
    target = cloud.add_image("brake-1", bytes(range(256)) * 3000)
    base = f"{cloud.url}/v1/ota/{PROGRAM}/image/targets"
    package = tmp_path / "served"
    package.write_bytes(http("GET", f"{base}/{target.file_name}").data)
    assert type(target).of_package("brake-1", package) == target
    assert http("GET", f"{base}/{'0' * 64}.brake-1").status == 404
    assert http("GET", f"{base}/{target.sha256}.other").status == 404


def test_online_metadata_renews_itself(cloud):
    first, _ = resolve(cloud)
    assert resolve(cloud)[0] == first
    cloud.now += timedelta(days=100)
    assert resolve(cloud)[0] == first + 1


def test_targets_must_be_signed_by_the_targets_key(cloud):
    with rejected("bad-signature"):
        cloud.link.publish(PROGRAM, publication_listing(cloud, [], 2, KeyRole.IMAGE_PACKAGE))


def test_targets_cannot_go_back_or_change_under_one_version(cloud):
    cloud.add_image("brake-1")
    with rejected("metadata-rollback"):
        cloud.link.publish(PROGRAM, cloud.first)
    with pytest.raises(Conflict):
        cloud.link.publish(PROGRAM, publication_listing(cloud, [], 2))
    assert resolve(cloud)[1] == ["brake-1"]


def test_a_refused_publication_leaves_nothing_behind(cloud):
    """Its new Roots are good; its Targets list a package that was never uploaded."""
    absent = cloud.add_image("brake-1").model_copy(update={"sha256": "0" * 64})
    cloud.now += timedelta(days=400)
    cloud.link.publish = lambda *_: None
    cloud.signer.programs.renew(PROGRAM)
    roots = cloud.vault.load(PROGRAM).publication.roots
    assert len(roots[Repository.IMAGE]) == 2
    publication = publication_listing(cloud, [absent], 9).model_copy(update={"roots": roots})
    with pytest.raises(Conflict, match="upload the package"):
        cloud.service.images.publish(PROGRAM, publication)
    assert http("GET", f"{cloud.url}/v1/ota/{PROGRAM}/image/metadata/2.root.json").status == 404


def test_another_programs_root_is_refused(cloud):
    foreign = cloud.create(program="other").roots[Repository.IMAGE]
    own = cloud.first.roots[Repository.IMAGE]
    with pytest.raises(Conflict):
        cloud.link.publish(
            PROGRAM, cloud.first.model_copy(update={"roots": {Repository.IMAGE: foreign}})
        )
    with rejected("untrusted-root"):
        cloud.link.publish(
            PROGRAM, cloud.first.model_copy(update={"roots": {Repository.IMAGE: own + foreign}})
        )


def test_an_upload_must_have_the_hash_that_names_it(cloud):
    with pytest.raises(InvalidInput, match="hash"):
        cloud.link.store_package(PROGRAM, "0" * 64, [b"data"])
    assert cloud.blobs.size(f"{PROGRAM}/{'0' * 64}") is None


def test_every_timestamp_resolves_while_publications_land(cloud):
    names = [f"image-{number}" for number in range(6)]
    with ThreadPoolExecutor(6) as workers:
        publishing = [workers.submit(cloud.add_image, name, name.encode()) for name in names]
        seen = [resolve(cloud)[0] for _ in range(30)]
        for task in publishing:
            task.result()
    assert seen == sorted(seen)
    assert resolve(cloud)[1] == names


def test_the_rest_of_a_package_is_served_from_any_byte(cloud):
    target = cloud.add_image("brake-1", bytes(range(251)) * 3000)
    url = f"{cloud.url}/v1/ota/{PROGRAM}/image/targets/{target.file_name}"
    whole, size = http("GET", url).data, target.length
    for asked, status, span, body in [
        ("bytes=0-", 206, f"bytes 0-{size - 1}/{size}", whole),
        ("bytes=300000-", 206, f"bytes 300000-{size - 1}/{size}", whole[300000:]),
        (f"bytes={size}-", 416, f"bytes */{size}", b""),
        ("bytes=-5", 200, None, whole),
    ]:
        reply = http("GET", url, headers={"Range": asked})
        assert (reply.status, reply.headers.get("Content-Range")) == (status, span)
        assert reply.data == body
