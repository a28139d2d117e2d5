"""Opens each STEM.html in headless Chromium, and holds what it shows against STEM.json."""

import json
import os
import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run"]
RED, ORANGE = "rgb(210, 31, 31)", "rgb(224, 138, 0)"


def open_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    unprotected = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium does not start as root otherwise
    for flag in ["--headless", "--disable-gpu", "--window-size=1200,900", *QUIET, *unprotected]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def verify(browser: webdriver.Chrome, stem: Path) -> None:
    report = json.loads(stem.with_suffix(".json").read_text())
    browser.get(stem.with_suffix(".html").as_uri())

    def select(selector: str) -> list:
        return browser.find_elements(By.CSS_SELECTOR, selector)

    assert not select("script, img, b, link, iframe, a"), "text became markup"
    assert not browser.get_log("browser"), "something was blocked or failed"
    assert not browser.execute_script("return performance.getEntriesByType('resource')"), "something was fetched"

    shown = [heading.text for heading in select("article h3")]
    assert shown == [f"{finding['severity']} {finding['message']}" for finding in report["findings"]], shown
    assert len(select("svg .switch")) == report["summary"]["switches"]
    assert 0 < select("svg")[0].size["width"] <= 1200, "the map does not fit the window"

    for severity, colour in [("error", RED), ("warning", ORANGE)]:
        marks = select(f"svg .marked.{severity} > rect, svg :not(g).marked.{severity}")
        assert bool(marks) == bool(report["summary"][f"{severity}s"]), severity
        assert all(mark.value_of_css_property("stroke") == colour for mark in marks), severity
    tooltips = "\n".join(title.get_attribute("textContent") for title in select("svg .marked > title"))
    for finding in report["findings"]:
        assert finding["message"] in tooltips, f"not on the map: {finding['id']}"


with open_browser() as chromium:
    for argument in sys.argv[1:]:
        verify(chromium, Path(argument))
