"""Headless Chromium, which reaches no host but the one that it is told of."""

import html
import json
import re
import shutil
import subprocess

from support.requirements import lacking


def tool(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or lacking(f"{names[0]} is not installed")


def chromium(folder, *arguments, hosts="MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
    command = [
        tool("chromium", "chromium-browser", "google-chrome"),
        *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
        *("--disable-background-networking", "--no-proxy-server", f"--host-resolver-rules={hosts}"),
        *(f"--user-data-dir={folder}/profile", "--enable-logging=stderr"),
    ]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert not re.findall(r".*:CONSOLE.*", done.stderr)  # where a refused asset would show
    return done.stdout


def in_frames(folder, pages, width, question):
    """What a script's function says of each page. A window cannot be as narrow as a phone."""
    frames = (f'<iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>' for page in pages)
    (probe := folder / "probe.html").write_text(
        f"""<!doctype html><meta charset="utf-8"><pre></pre>{"".join(frames)}<script>
        onload = () => document.querySelector("pre").textContent = JSON.stringify(
          [...document.querySelectorAll("iframe")].map((each) => ({question})(each.contentDocument))
        )</script>"""
    )
    dom = chromium(folder, "--dump-dom", probe.as_uri())
    return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.S)[1]))
