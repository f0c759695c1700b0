import functools
import re
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from sqlalchemy import text

from cloud_repo.api import Retirement
from cloud_repo.campaigns.api import NewCampaign, Rules
from cloud_repo.pages import fleet, routes, search
from cloud_repo.storage.blobs import FolderStore
from ota_core.uptane.messages import Capabilities, Rejection
from support.browser import chromium, in_frames
from support.checks import rejected
from support.cloud import PROGRAM, TOKEN, running_cloud
from support.serving import http

MARKUP = "<img src=x onerror=alert(1)></td>&amp;"


class Page(HTMLParser):
    """The rows of each section, with `|` between cells."""

    def __init__(self, html):
        super().__init__()
        self.rows, self.tags, self.links, self._row = {}, set(), set(), None
        self.html = html
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links |= {attributes[name] for name in ("href", "src") if name in attributes}
        if tag == "section":
            self._section = self.rows[attributes["id"]] = []
        elif tag == "tr":
            self._row = []
        elif tag in ("td", "th"):
            self._row.append("")

    def handle_data(self, text):
        if self._row:
            self._row[-1] += text

    def handle_endtag(self, tag):
        if tag == "tr":
            self._section.append("|".join(cell.strip() for cell in self._row))
            self._row = None


def visit(cloud, path, status=200):
    reply = http("GET", cloud.url + path, headers={"Authorization": f"Bearer {TOKEN}"})
    assert (reply.status, reply.headers["Content-Type"][:9]) == (status, "text/html")
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    page = Page(reply.data.decode())
    assert "img" not in page.tags
    return page


def listed(page):
    return [row.partition("|")[0] for row in page.rows["vehicles"][1:]]


def report(cloud, vehicle, **brake):
    reports = [cloud.report(f"{vehicle}/gateway"), cloud.report(f"{vehicle}/brake", **brake)]
    cloud.check_in(vehicle, cloud.manifest(vehicle, reports))


def populate(cloud):
    old = cloud.add_image("old", b"1").image
    new = cloud.add_image("new", b"2", release=2, label=MARKUP).image
    cloud.now += timedelta(days=100)
    for vehicle in ("good", "bad", "mute", "gone"):
        cloud.enrol(vehicle)
    cloud.service.campaigns.start(PROGRAM, NewCampaign(id="spring", images=["new"], waves=[100]))
    cloud.service.inventory.retire(PROGRAM, "gone", Retirement(reason=MARKUP))
    report(cloud, "good", installed=new)
    report(cloud, "bad", installed=old)
    report(
        cloud,
        "bad",
        installed=old,
        fell_back_from=new,
        rejection=Rejection(code="hash-mismatch", detail=MARKUP),
        capabilities=Capabilities(algorithms=["ed25519"]),
    )


def check_overview(page):
    assert {"brake|new|2|1|", "brake|old|1|1|", "gateway|none reported|-|3|"} < set(
        page.rows["releases"]
    )
    assert [row.partition("|")[2] for row in page.rows["readiness"][1:]] == [
        "3|1",
        "0|0",
        "2|1",
        "1|1",
    ]
    assert page.rows["campaigns"][1] == "spring|new|paused|1 of 1|0|1|1|1|0|0|1|0"
    assert (
        page.rows["rejections"][-1]
        == f"bad|1|hash-mismatch|2031-04-11 00:00 UTC|bad/brake: {MARKUP}"
    )
    assert re.search(r'</h1>\s*<p class="warning">The campaign .*spring.* is paused', page.html)
    assert page.rows["expiry"][1] == "image/targets|3|2031-06-30 00:00 UTC|80|renew"
    assert not page.tags & {"img", "script", "link"}


@pytest.mark.slow
def test_every_page_is_reached_by_links_and_keeps_text_as_text(cloud):
    populate(cloud)
    pages, waiting = {}, {"/fleet"}
    while waiting:
        path = waiting.pop()
        assert path.startswith("/fleet")
        pages[path] = visit(cloud, path)
        waiting |= pages[path].links - pages.keys()
    check_overview(pages["/fleet/line"])
    assert pages["/fleet/line/campaigns/spring?standing=failed"].rows["vehicles"][1:] == [
        "bad|1|failed|fell-back, hash-mismatch"
    ]
    history = pages["/fleet/line/vehicle?name=bad"].rows["history"][1:]
    events = ["rejected", "offer-withdrawn", "fell-back", "offered", "runs"]
    assert [row.split("|")[1] for row in history] == events
    assert MARKUP in pages["/fleet/line/vehicle?name=good"].rows["ecus"][1]

    counts = re.findall(
        r'data-label="([^"]+)" class="count[^>]*><a href="([^"]+)">(\d+)<',
        "".join(page.html for page in pages.values()),
    )
    assert len(set(counts)) > 20
    for label, link, count in set(counts):
        vehicles = listed(pages[link.replace("&amp;", "&")])
        # One vehicle may have several of the ECUs that are counted.
        assert 0 < len(vehicles) <= int(count), link
        assert label == "ECUs" or len(vehicles) == int(count), link


def test_the_list_is_searched_filtered_and_paged(cloud, monkeypatch):
    monkeypatch.setattr(search, "PAGE_SIZE", 2)
    monkeypatch.setattr(routes, "_templates", functools.cache(routes._templates.__wrapped__))
    for vehicle in ("car-1", "car-2", "car-3", "car-4", "car_5", "van-1"):
        cloud.enrol(vehicle)
    cloud.check_in("car-2")
    path, pages = "/fleet/line/vehicles?q=CAR&flag=never-seen&code=", []
    while path and len(pages) < 3:
        pages.append(listed(page := visit(cloud, path)))
        assert "4 vehicles in service" in page.html
        path = next((link for link in page.links if "after=" in link), None)
    assert pages == [["car-1", "car-3"], ["car-4", "car_5"]]
    for typed, found in {"_": ["car_5"], "%25": [], "%00": [], "+van+": ["van-1"]}.items():
        assert listed(visit(cloud, f"/fleet/line/vehicles?q={typed}&flag=")) == found


def test_a_flood_of_rejections_hides_no_other(cloud, monkeypatch):
    monkeypatch.setattr(fleet, "_LATEST_REJECTIONS", 2)
    monkeypatch.setattr("cloud_repo.director.service._REJECTIONS_KEPT", 2)
    cloud.enrol("once")
    cloud.enrol("often")
    for vehicle, code in [("once", "expired"), ("often", "malformed"), *4 * [("often", "expired")]]:
        cloud.now += timedelta(minutes=1)
        report(cloud, vehicle, rejection=Rejection(code=code, detail="so it says"))
    rows = [row.split("|")[:3] for row in visit(cloud, "/fleet/line").rows["rejections"]]
    assert rows[1:3] == [["expired", "5", "2"], ["malformed", "1", "1"]]
    assert rows[4:] == [["often", "5", "expired, malformed"], ["once", "1", "expired"]]


@pytest.mark.slow
def test_a_slip_gets_a_page_with_near_matches(cloud, monkeypatch):
    monkeypatch.setattr(search, "_CANDIDATES", 2)
    populate(cloud)
    cloud.enrol(vin := "WVWZZZ1JZXW000417")
    for path, meant in {
        "/fleet/line/vehicle?name=wvwzzz1jzxw000471": vin,
        "/fleet/line/vehicle?name=VWZZZ1JZXWOOO417": vin,
        "/fleet/line/vehicle?name=gonne": "gone",
        "/fleet/line/campaigns/sprnig": "spring",
        "/fleet/lien": "line",
    }.items():
        assert visit(cloud, path, 404).rows["near"][0] == meant
    for nothing in ("", "?name=", "?name=+"):
        assert listed(visit(cloud, f"/fleet/line/vehicle{nothing}")).count("good") == 1
    for path in ("line/", "none/vehicles", "none/campaigns/c", 'line/vehicle?name="><img+src=x>'):
        visit(cloud, f"/fleet/{path}", 404)
    for path in ("a%20b", "line/vehicles?flag=<img>", f"line/vehicles?release={2**64}"):
        visit(cloud, f"/fleet/{path}", 400)


def test_a_bad_build_is_told_from_an_attack_and_nothing_is_green(cloud):
    old, new = (cloud.add_image(f"brake-{n}", b"%d" % n, release=n).image for n in (1, 2))
    fates = {
        "crashed": {"fell_back_from": new},
        "attacked": {"rejection": Rejection(code="hash-mismatch", detail="altered")},
    }
    for vehicle in fates:
        cloud.enrol(vehicle)
    cloud.assign("brake-1")
    campaign = NewCampaign(id="c", images=["brake-2"], waves=[100], rules=Rules(max_failed=50))
    cloud.link.start_campaign(PROGRAM, campaign)
    for vehicle, fate in fates.items():
        for news in ({}, fate):
            report(cloud, vehicle, installed=old, **news)
    for path in ("", "/campaigns/c", "/vehicle?name=attacked"):
        words = re.sub("<.*?>", "", (page := visit(cloud, f"/fleet/line{path}")).html)
        assert "1 failed as fell-back, which points to a bad build" in words
        assert "1 failed as hash-mismatch, which points to an attack" in words
    assert "|lacks the image of c|" in page.rows["ecus"][1]
    assert "up-to-date" not in page.html.partition("<body>")[2]
    for cause, vehicle in {"fell-back": "crashed", "hash-mismatch": "attacked"}.items():
        assert listed(visit(cloud, f"/fleet/line/campaigns/c?cause={cause}")) == [vehicle]


@pytest.fixture
def troubled(tmp_path):
    with running_cloud(tmp_path) as cloud:
        cloud.create()
        populate(cloud)
        yield cloud


@pytest.mark.slow
def test_chromium_signs_in_and_sees_a_vehicle_go_overdue(troubled, tmp_path):
    def browse(path=""):
        url = troubled.url.replace("://", f"://anyone:{TOKEN}@")
        return Page(chromium(tmp_path, "--dump-dom", f"{url}/fleet/line{path}"))

    def flags(page):
        return {row.split("|")[0]: row.split("|")[2] for row in page.rows["attention"][1:]}

    check_overview(page := browse())
    assert flags(page) == {"rejecting": "bad", "fell-back": "bad", "never-seen": "mute"}
    troubled.now += timedelta(days=4)
    with rejected("malformed"):
        troubled.check_in("good", b"hello")
    found = flags(browse())
    assert [found[x] for x in ("behind", "overdue", "refused")] == [
        "bad, mute",
        "bad, good",
        "good",
    ]
    history = browse("/vehicle?name=good").rows["history"][1:]
    assert [row.split("|")[1] for row in history] == ["refused", "overdue", "runs"]


@pytest.mark.slow
def test_on_a_phone_every_cell_is_in_view_and_named(troubled, tmp_path):
    troubled.enrol(long := "W" * 80)
    report(troubled, long, rejection=Rejection(code="pq-signature-missing", detail="f" * 500))
    paths = ["", "/line", "/line/vehicles", "/line/campaigns/spring", f"/line/vehicle?name={long}"]
    pages = [visit(troubled, f"/fleet{path}").html for path in paths]
    faults = """(page) => [...page.querySelectorAll("html, section, td")].filter((each) =>
        each.scrollWidth > each.clientWidth || each.getBoundingClientRect().right > 390
        || (each.matches(".count") && getComputedStyle(each, "::before").content == "none")
    ).map((each) => each.outerHTML.slice(0, 80))"""
    assert in_frames(tmp_path, pages, 390, faults) == [[]] * len(paths)


def test_readiness_follows_the_database_and_the_blob_store(cloud, tmp_path):
    def checks():
        reply = http("GET", cloud.url + "/readyz")
        return reply.status, reply.json()["checks"]

    assert checks() == (200, {"database": True, "blob-store": True})
    if isinstance(cloud.blobs, FolderStore):
        (tmp_path / "blobs").rmdir()
        (tmp_path / "blobs").write_text("not a folder")
    else:
        cloud.blobs._client.remove_bucket(cloud.blobs._bucket)
    assert checks() == (503, {"database": True, "blob-store": False})
    with cloud.database.writing() as session:
        session.execute(text("ALTER TABLE programs RENAME TO lost"))
    assert checks() == (503, {"database": False, "blob-store": False})
