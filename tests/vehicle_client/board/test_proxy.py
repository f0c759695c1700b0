"""The agent's commands on a board whose only way out is a proxy."""

from support.proxy import proxying


def test_a_vehicle_enrols_and_updates_through_a_proxy(line, blank, monkeypatch):
    file, image = line.enrol("gateway"), line.publish(1)
    monkeypatch.setenv("no_proxy", "")
    with proxying("car:secret") as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//car:secret@"))
        blank.call("provision", file)
        assert [method for method, _ in proxy.requests] == ["CONNECT"]
        blank.run("update")
    assert blank.current() == image
    said = blank.call("update", status=3).stdout
    assert f"through the proxy {proxy.url}, did not answer (Connection refused)" in said
