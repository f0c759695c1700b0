import re
import shutil
import subprocess
from datetime import timedelta
from html.parser import HTMLParser

from sqlalchemy import text

from cloud_repo.api import Retirement
from cloud_repo.campaigns.api import NewCampaign
from cloud_repo.storage.blobs import FolderStore
from ota_core.uptane.messages import Capabilities, Rejection
from support.cloud import PROGRAM, TOKEN, running_cloud
from support.requirements import lacking
from support.serving import http

MARKUP = "<img src=x onerror=alert(1)></td>&amp;"


class Page(HTMLParser):
    """The rows of each section, with `|` between cells."""

    def __init__(self, html):
        super().__init__()
        self.rows, self.tags, self.links, self._row = {}, set(), set(), None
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


def populate(cloud):
    old = cloud.add_image("old", b"1").image
    new = cloud.add_image("new", b"2", release=2, label=MARKUP).image
    cloud.now += timedelta(days=100)

    def report(vehicle, **brake):
        reports = [cloud.report(f"{vehicle}/gateway"), cloud.report(f"{vehicle}/brake", **brake)]
        cloud.check_in(vehicle, cloud.manifest(vehicle, reports))

    for vehicle in ("good", "bad", "mute", "gone"):
        cloud.enrol(vehicle)
    cloud.service.campaigns.start(PROGRAM, NewCampaign(id="spring", images=["new"], waves=[100]))
    cloud.service.inventory.retire(PROGRAM, "gone", Retirement(reason=MARKUP))
    report("good", installed=new)
    report("bad", installed=old)
    report(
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
    assert page.rows["rejections"][-1].endswith(f"|bad|bad/brake|hash-mismatch|{MARKUP}")
    assert page.rows["expiry"][1] == "image/targets|3|2031-06-30 00:00 UTC|80|renew"
    assert not page.tags & {"img", "script", "link"}


def test_every_page_is_reached_by_links_and_keeps_text_as_text(cloud):
    populate(cloud)
    pages, waiting = {}, {"/fleet"}
    while waiting:
        path = waiting.pop()
        assert path.startswith("/fleet")
        reply = http("GET", cloud.url + path, headers={"Authorization": f"Bearer {TOKEN}"})
        assert reply.status == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        pages[path] = Page(reply.data.decode())
        assert "img" not in pages[path].tags
        waiting |= pages[path].links - pages.keys()
    check_overview(pages["/fleet/line"])
    assert pages["/fleet/line/campaigns/spring?standing=failed"].rows["vehicles"][1:] == [
        "bad|1|failed"
    ]
    history = pages["/fleet/line/vehicle?name=bad"].rows["history"][1:]
    events = ["rejected", "offer-withdrawn", "fell-back", "offered", "runs"]
    assert [row.split("|")[1] for row in history] == events
    assert MARKUP in pages["/fleet/line/vehicle?name=good"].rows["ecus"][1]


def test_chromium_signs_in_with_the_token_and_shows_the_fleet(tmp_path):
    if not (chromium := shutil.which("chromium")):
        lacking("a browser: install Debian's chromium")
    with running_cloud(tmp_path) as cloud:
        cloud.create()
        populate(cloud)
        done = subprocess.run(
            [
                chromium,
                *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
                *("--disable-background-networking", "--no-proxy-server"),
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                f"--user-data-dir={tmp_path}/profile",
                "--enable-logging=stderr",
                "--dump-dom",
                cloud.url.replace("://", f"://anyone:{TOKEN}@") + "/fleet/line",
            ],
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
        )
    check_overview(Page(done.stdout))
    assert not re.findall(r".*:CONSOLE.*", done.stderr)  # where a refused asset would show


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
