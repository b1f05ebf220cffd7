import contextlib
import gc
import os
import shutil
from pathlib import Path

import jax
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import lab  # noqa: F401  (64-bit mode, before any test makes an array)

matplotlib.use("Agg")


def pytest_configure(config):
    """Share one compilation cache between workers, their child processes and later runs."""
    settings = {
        "jax_compilation_cache_dir": str(config.cache.mkdir("programs")),
        "jax_persistent_cache_min_compile_time_secs": 0.05,
    }
    for name, value in settings.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)
    # A program that another worker is still writing is compiled again.
    config.addinivalue_line("filterwarnings", "ignore:Error reading persistent compilation cache")


def pytest_collection_finish():
    # JAX's caches hold millions of objects, which each full collection would traverse.
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def compilations():
    """`with compilations() as events:` lists what XLA compiles meanwhile, on any thread."""

    @contextlib.contextmanager
    def record_compilations():
        events = []

        def listener(event, duration, **details):
            if event.endswith("backend_compile_duration"):
                events.append(details)

        jax.monitoring.register_event_duration_secs_listener(listener)
        try:
            yield events
        finally:
            jax.monitoring.unregister_event_duration_listener(listener)

    return record_compilations


@pytest.fixture
def reference_file():
    """The path of a data file that is not distributed with the project."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"{name} is not beside the checkout")
        return path

    return find


@pytest.fixture
def coursera(reference_file):
    """Reads a data file of Andrew Ng's course."""

    def read(name):
        table = np.loadtxt(reference_file(f"coursera/{name}"), delimiter=",")
        return table[:, :-1], table[:, -1]

    return read


@pytest.fixture
def open_in_browser():
    """Opens a file in Chromium. The page must fit its window, request nothing and raise nothing."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    errors = []

    def open_file(file, width):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("request", lambda request: request.url == file.as_uri() or errors.append(request))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_file
        browser.close()
    assert not errors
