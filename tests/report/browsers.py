"""Chromium and Firefox, as a system has them, behind the few steps that the page's tests take."""

import os
import shutil

import pytest


def _found(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not on PATH")


def start(name, dark=False):
    """Paths are given, so that Selenium downloads nothing."""
    webdriver = pytest.importorskip("selenium.webdriver")
    if name == "firefox":
        options, service = webdriver.FirefoxOptions(), webdriver.FirefoxService
        options.binary_location = _found("firefox-esr", "firefox")
        options.add_argument("-headless")
        options.set_preference("layout.css.prefers-color-scheme.content-override", int(not dark))
        launch, driver = webdriver.Firefox, _found("geckodriver")
    else:
        options, service = webdriver.ChromeOptions(), webdriver.ChromeService
        options.binary_location = _found("chromium")
        flags = ["headless", "disable-background-networking", "disable-component-update"]
        flags += ["force-dark-mode"] * dark
        flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        for flag in flags:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        launch, driver = webdriver.Chrome, _found("chromedriver")
    options.enable_bidi = True
    return Browser(launch(options, service(executable_path=driver)))


class Browser:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, path, width=1100, height=800):
        context, size = self.driver.current_window_handle, {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=context, viewport=size)
        self.driver.get(path.as_uri())
        return self

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return " ".join(self.texts(selector)[0].split())

    def box(self, selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return self.run(script, selector)

    def slide_to(self, stop):
        self.run(
            "const slider = document.getElementById('threshold'); slider.value = arguments[0];"
            "slider.dispatchEvent(new Event('input'))",
            stop,
        )
