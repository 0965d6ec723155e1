"""Headless Chromium, driven as a person would drive it: by what is written on the page."""

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.select import Select

from tests.support import wait_until

T = TypeVar("T")

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1360,1000",
)


def program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH: install chromium and chromium-driver"
    return path


class Browser:
    def __init__(self, folder: Path) -> None:
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in (*FLAGS, f"--user-data-dir={folder / 'profile'}", *as_root):
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(self.downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver: Any = webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))

    def open(self, url: str) -> None:
        """Loads the page afresh, as a link from a colleague would."""
        self.driver.get("about:blank")
        self.driver.get(url)

    def reopen(self) -> None:
        self.driver.refresh()

    def until(self, condition: Callable[[], T | None], what: str = "the page") -> T:
        def attempt() -> T | None:
            try:
                return condition()
            except StaleElementReferenceException:
                return None

        try:
            return wait_until(attempt, what, 30)
        except TimeoutError as timeout:
            raise AssertionError(
                f"{timeout}; the page says:\n{self.texts('body')[0]}\n{self.faults()}"
            ) from None

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return self.driver.execute_script(script, selector)

    def find(self, selector: str, text: str = "", index: int = 0) -> WebElement:
        """Waits for an element that has the text and is not loading."""
        script = """const [selector, text, index] = arguments;
            return [...document.querySelectorAll(selector)].filter(
                (each) => each.innerText.includes(text) && !each.closest("[aria-busy=true]")).at(index)"""
        return self.until(
            lambda: self.driver.execute_script(script, selector, text, index), f"{selector} {text}"
        )

    def click(self, text: str) -> None:
        self.find("button:enabled, a, summary", text).click()

    def choose(self, name: str, text: str, index: int = -1) -> None:
        """Waits for the choice, since the select that is found first may be the last page's."""

        def attempt() -> bool:
            select = Select(self.find(f"select[name={name}]", index=index))
            with contextlib.suppress(NoSuchElementException):
                select.select_by_visible_text(text)
                return True
            return False

        self.until(attempt, f"the choice {text}")

    def type(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def value(self, selector: str) -> str:
        return self.find(selector).get_property("value")  # type: ignore[return-value]

    def downloaded(self, name: str) -> str:
        file = self.downloads / name
        self.until(lambda: file.exists() and file.stat().st_size, name)
        text = file.read_text()
        file.unlink()
        return text

    def faults(self) -> list[str]:
        """Script errors and policy violations since the last call. Refused requests are not faults."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()
