"""Debian's Chromium, headless, for the tests and the benchmark of the pages."""

from pathlib import Path

from harness import wait_for
from selenium.webdriver import Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service


def start_chromium(downloads: Path) -> Chrome:
    """It can resolve no name, so a page that needs anything from outside fails."""
    options = ChromeOptions()
    for argument in (
        "--headless=new",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--window-size=1440,1000",
        "--no-proxy-server",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return Chrome(options, Service("/usr/bin/chromedriver"))


def log_in(browser: Chrome, user: str, password: str) -> None:
    browser.find_element("name", "user").send_keys(user)
    browser.find_element("name", "password").send_keys(password + "\n")
    wait_for(lambda: "/login" not in browser.current_url, "the login")


def readout(browser: Chrome) -> str:
    """What the viewer says of the point under its cursor, once it has loaded."""
    return wait_for(
        lambda: "".join(each.text for each in browser.find_elements("css selector", ".readout")), "the viewer"
    )
