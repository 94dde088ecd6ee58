"""A real browser, and the teaching page in it."""

import os
import shutil
import threading
from contextlib import closing, contextmanager

import pytest
from memory_helpers import wait_for
from werkzeug.serving import make_server

from mgc_ros.teaching.app import create_app
from mgc_ros.teaching.live import LiveView

LAPTOP, PHONE = (1280, 800), (375, 700)


@contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("no chromedriver")
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "disable-gpu",
        "hide-scrollbars",
        "disable-background-networking",
        "disable-component-update",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@contextmanager
def served(app):
    """The address of a web application on the loopback address. Unlike waitress, this server can be stopped."""
    with make_server("127.0.0.1", 0, app, threaded=True) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.port}"
        finally:
            server.shutdown()


@contextmanager
def teaching(browser, path, namespace="/mgc", token=""):
    with closing(LiveView(namespace)) as live, served(create_app(path, live, token)) as address:
        page = Page(browser, address)
        page.resize(LAPTOP)
        try:
            yield page
        finally:
            browser.get("about:blank")
        assert [
            line
            for line in browser.get_log("browser")
            if "/static/" in line["message"] and "Uncaught" in line["message"]
        ] == []


class Page:
    """Each method acts as a person does, and returns when the page has shown the result."""

    def __init__(self, browser, address):
        self.browser, self.address = browser, address

    def resize(self, size, scale=1):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": scale, "mobile": size == PHONE}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, path="/"):
        self.browser.get(self.address + path)
        self.settle()

    def settle(self):
        wait_for(lambda: self.browser.execute_script("return document.body?.ariaBusy") == "false")

    def each(self, selector, expression="e.textContent.trim()"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
        )

    def find(self, selector, text=""):
        """The first visible element whose text starts with `text`."""
        shown = self.each(selector, "e.checkVisibility() && [e, e.textContent.trim()]")
        return next(element for element, words in filter(None, shown) if words.startswith(text))

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()
        self.settle()

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def type(self, selector, text):
        """Replace a field's text, and press Enter."""
        self.browser.execute_script("arguments[0].focus(); arguments[0].select()", self.find(selector))
        self.press(text or "\ue003", "\n")

    def tab_to(self, selector):
        for _ in range(60):
            if self.browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
                return
            self.press("\t")
        pytest.fail(f"Tab does not reach {selector}")

    @property
    def message(self):
        return self.each("#toast span")[0]

    @property
    def classes(self):
        """The ids in the gallery."""
        return self.each("li.card > a", "Number(e.id.slice(5))")
