import json
import tracemalloc

from tuf.api.metadata import Timestamp

from ota_core.uptane.metadata import parse_shared


def unsigned(version, filler=None):
    signed = Timestamp(version).to_dict() | {"filler": filler}
    return json.dumps({"signed": signed, "signatures": []}, separators=(",", ":")).encode()


def test_an_ordinary_document_is_read_once():
    data = unsigned(1)
    assert parse_shared(Timestamp, data) is parse_shared(Timestamp, data)


def test_a_server_with_no_keys_cannot_fill_the_agents_memory():
    documents = [unsigned(version, [[[[]]]] * 9000) for version in (1, 2)]
    tracemalloc.start()
    try:
        for data in documents:
            parse_shared(Timestamp, data)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < sum(map(len, documents))
