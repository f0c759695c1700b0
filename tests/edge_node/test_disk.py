"""The size limit, and disks that fill up, rot or lose their process."""

import os
import resource
from http.client import IncompleteRead

import pytest

MIB = 1024**2


def flip_bit(file, offset):
    with file.open("r+b") as opened:
        byte = os.pread(opened.fileno(), 1, offset)[0]
        os.pwrite(opened.fileno(), bytes([byte ^ 1]), offset)


def test_the_least_recently_used_entry_makes_room(origin, start_edge):
    edge = start_edge(disk=3 * MIB, memory=MIB)
    a, b, c, d = (origin.publish(1_000_000, name)[0] for name in "abcd")
    outcomes = [edge.fetch(path)[0] for path in (a, b, c, a, d, a, c, d, b)]
    assert outcomes == ["miss"] * 3 + ["hit", "miss"] + ["hit"] * 3 + ["miss"]
    on_disk = sum(file.stat().st_size for file in edge.files())
    assert 3_000_000 < on_disk <= edge.metric("edge_disk_bytes") <= 3 * MIB
    assert 0 < edge.metric("edge_memory_bytes") <= MIB
    assert edge.metric("edge_evictions_total") == 2

    edge = start_edge(disk=MIB)
    assert (len(edge.files()), edge.fetch(b)[0]) == (1, "hit")


def test_a_file_larger_than_the_limit_is_served_and_evicts_nothing(origin, start_edge):
    edge = start_edge(disk=MIB)
    (small, _), (large, content) = origin.publish(1000, "small"), origin.publish(2 * MIB)
    edge.get(small)
    assert edge.fetch(large) == ("pass", content)
    assert edge.fetch(large, "77-") == ("pass", content[77:])
    assert (edge.fetch(small)[0], len(edge.files())) == ("hit", 1)


def test_an_entry_that_is_being_fetched_is_not_evicted(origin, start_edge):
    edge = start_edge(disk=MIB)
    (first, content), (second, other) = origin.publish(name="a"), origin.publish(name="b")
    origin.pause_at = 10
    with edge.asking(first) as connection:
        reply, origin.pause_at = connection.getresponse(), None
        assert edge.fetch(second) == ("pass", other)
        origin.go_on.set()
        assert reply.read() == content
    assert edge.fetch(first)[0] == "hit"


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_slow_download_survives_the_eviction_of_its_entry(origin, start_edge, honours_ranges):
    edge, origin.honours_ranges = start_edge(disk=25 * MIB), honours_ranges
    path, content = origin.publish(24 * MIB)  # more than the sockets between can hold
    edge.get(path, "-1")
    with edge.asking(path, f"3-{len(content) - 5}") as connection:
        reply = connection.getresponse()
        edge.get(origin.publish(2 * MIB, "newer")[0])
        assert edge.metric("edge_evictions_total") == 1
        assert reply.read() == content[3:-4]
    assert (origin.asked[-1], origin.ranges[-1] > 3) == (path, True)


def test_damage_on_disk_never_reaches_a_vehicle(origin, start_edge):
    edge, (package, content) = start_edge(memory=0), origin.publish()
    origin.files["image/metadata/1.targets.json"] = content  # its name holds no hash to go by
    harms = [
        lambda file: flip_bit(file, 20),
        lambda file: flip_bit(file, 100),
        lambda file: flip_bit(file, 600_000),
        lambda file: flip_bit(file, file.stat().st_size - 1),
        lambda file: os.truncate(file, 700_000),
        lambda file: file.unlink(),
    ]
    for path in (package, "image/metadata/1.targets.json"):
        others = set(edge.files())
        edge.get(path)
        for harm in harms:
            (file,) = set(edge.files()) - others
            harm(file)
            assert edge.get(path).data == content
            assert edge.fetch(path) == ("hit", content)
        assert origin.asked.count(path) == 1 + len(harms)
    assert edge.metric("edge_damaged_entries_total") == 2 * len(harms)


def test_one_entrys_file_cannot_stand_in_for_another(origin, start_edge):
    edge = start_edge(memory=0)
    origin.files = {"image/metadata/1.root.json": b"one", "image/metadata/2.root.json": b"two"}
    assert [edge.get(path).data for path in origin.files] == [b"one", b"two"]
    files = edge.files()
    for file, content in zip(files, [file.read_bytes() for file in reversed(files)], strict=True):
        file.write_bytes(content)
    assert [edge.fetch(path) for path in origin.files] == [("miss", b"one"), ("miss", b"two")]


def test_damage_with_the_origin_down_cuts_the_reply_short(origin, start_edge):
    edge, (path, content) = start_edge(memory=0), origin.publish()
    edge.get(path)
    origin.running.close()
    flip_bit(edge.files()[0], 600_000)
    with edge.asking(path) as connection, pytest.raises(IncompleteRead) as cut:
        connection.getresponse().read()
    assert cut.value.partial == content[: 512 * 1024]
    assert (edge.get(path).status, edge.files()) == (503, [])


def test_kill_9_in_mid_fetch_loses_that_entry_alone(origin, edge_process, start_edge):
    (kept, small), (path, content) = origin.publish(1000, "kept"), origin.publish()
    edge_process.get(kept)
    origin.pause_at = 600_000
    with edge_process.asking(path) as connection:
        connection.getresponse().read(600_000)
        edge_process.process.kill()
        edge_process.process.wait()
    (edge_process.folder / "notes.txt").write_text("not the edge's")
    assert len(edge_process.files()) == 3
    origin.pause_at, edge = None, start_edge()
    assert len(edge.files()) == 2
    assert [edge.fetch(kept), edge.fetch(path)] == [("hit", small), ("miss", content)]


def test_a_disk_that_takes_no_more_is_passed_by_until_it_does(origin, edge_process):
    """The kernel refuses the writes, as on a full disk, though with EFBIG for ENOSPC."""
    edge = edge_process
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    (kept, small), (path, content) = origin.publish(1000, "kept"), origin.publish()
    edge.get(kept)
    origin.pause_at = 1000
    with edge.asking(path) as connection:
        reply, origin.pause_at = connection.getresponse(), None
        resource.prlimit(edge.process.pid, resource.RLIMIT_FSIZE, (300_000, most))
        origin.go_on.set()
        assert reply.read() == content
    assert [edge.fetch(path), edge.fetch(kept)] == [("pass", content), ("hit", small)]
    assert (len(edge.files()), edge.metric("edge_write_failures_total")) == (1, 2)
    resource.prlimit(edge.process.pid, resource.RLIMIT_FSIZE, (most, most))
    assert [edge.fetch(path)[0], edge.fetch(path)[0]] == ["miss", "hit"]
