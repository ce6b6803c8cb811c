"""Uses a report in headless Chromium, through its DevTools protocol on a pipe.

Usage: browse.py PAGE NAME [FOLDER]   NAME is that of a point on the page. FOLDER gets screenshots.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CUT_CELLS = """[...document.querySelectorAll('th, td')]
    .filter(e => e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1)
    .map(e => e.textContent)"""


class Browser:
    def __init__(self, profile):
        their_in, self.requests = os.pipe()
        self.replies, their_out = os.pipe()
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                 "--disable-background-networking",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        script = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self.process = subprocess.Popen(["sh", "-c", script, "sh", *flags],
                                        stdin=their_in, stdout=their_out, env={**os.environ, "TMPDIR": profile})
        os.close(their_in)
        os.close(their_out)
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.replies, 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        os.write(self.requests, json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        return reply["result"]

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def point_at(self, element, *actions):
        x, y = self.value(f"(e => (e.scrollIntoView({{block: 'center', inline: 'center'}}),"
                          " r = e.getBoundingClientRect(),"
                          f" [r.x + r.width / 2, r.y + r.height / 2]))({element})")
        for action in ("mouseMoved", *actions):
            self.call("Input.dispatchMouseEvent", type=action, x=x, y=y,
                      button="left" if actions else "none", clickCount=1)

    def shows(self, element):
        hidden = "hidden = e => !!e && (getComputedStyle(e).display == 'none' || hidden(e.parentElement))"
        return self.value(f"!({hidden})({element})")


def use(browser, name):
    spot = f"[...document.querySelectorAll('.point')].find(e => e.textContent.includes({json.dumps(name)}))"
    browser.point_at("document.querySelector('h1')")
    assert not browser.shows(f"{spot}.querySelector('.tip')")
    browser.point_at(f"{spot}.querySelector('circle')")
    assert browser.shows(f"{spot}.querySelector('.tip')"), "hovering shows nothing"
    assert "FLOP per byte" in browser.value(f"{spot}.textContent")
    for wanted in (False, True):
        browser.point_at("document.querySelector('label')", "mousePressed", "mouseReleased")
        assert browser.shows("document.querySelector('.layer1')") == wanted, "the switch does nothing"
        assert browser.shows("document.querySelector('.layer2')")


def check(browser, page, name, folder=None):
    browser.call("Page.enable")
    browser.call("Network.enable")
    browser.call("Page.navigate", url=Path(page).resolve().as_uri())
    while not any(event.get("method") == "Page.loadEventFired" for event in browser.events):
        browser.receive()
    browser.value("document.querySelectorAll('details').forEach(e => e.open = true)")
    for width in (1280, 730, 375):
        browser.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        assert browser.value("document.documentElement.scrollWidth") <= width, f"it scrolls sideways at {width}"
        cut = browser.value(CUT_CELLS)
        assert cut == [], f"cells are cut off at {width}: {cut}"
        use(browser, name)
        if folder:
            shot = browser.call("Page.captureScreenshot", captureBeyondViewport=True)
            Path(folder, f"{width}.png").write_bytes(base64.b64decode(shot["data"]))
    assert name in browser.value("document.body.innerText")
    assert browser.value("document.scripts.length") == 0
    requests = sum(event.get("method") == "Network.requestWillBeSent" for event in browser.events)
    assert requests == 1, "it loads something"


with tempfile.TemporaryDirectory(dir="/tmp") as own_profile:
    chromium = Browser(own_profile)
    try:
        check(chromium, *sys.argv[1:])
    finally:
        chromium.session = {}
        chromium.call("Browser.close")
        chromium.process.wait()
