"""Browsers, shared by all these tests, and servers in this process or as the real command."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from werkzeug.serving import make_server

from pal.project.folders import locate
from pal.web import supply
from pal.web.address import LinkChanges
from pal.web.gate import Gate
from pal.web.server import create_app
from pal.web.serving import Options, defaults, open_desk
from tests.browsers import Chromium, Firefox, eventually, program
from tests.helpers import add_settings
from tests.study import Study

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="package")
def chromium():
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        # So that a test can reach this machine by its name, wherever that would lead
        yield playwright.chromium.launch(
            executable_path=path, args=[*_QUIET, "--host-resolver-rules=MAP * 127.0.0.1"]
        )


@pytest.fixture(scope="package")
def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.forceResolve", "127.0.0.1")  # it reaches nothing else
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(1280, 850)
        yield driver


@pytest.fixture
def new_page(chromium):
    """Opens a Chromium tab: in a browser of its own, or `beside` another."""
    pages = []

    def run(beside=None, size=(1280, 760), **options):
        viewport = dict(zip(("width", "height"), size, strict=True))
        context = (
            beside.page.context if beside else chromium.new_context(viewport=viewport, **options)
        )
        pages.append(Chromium(context.new_page()))
        return pages[-1]

    yield run
    for page in pages:
        page.page.context.close()
    assert [error for page in pages for error in page.errors] == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request):
    if request.param == "chromium":
        yield request.getfixturevalue("page")
    else:
        yield (page := Firefox(request.getfixturevalue("firefox")))
        page.visit("about:blank")


@pytest.fixture
def serve(monkeypatch):
    """Serves a project from this process, which is quick. Returns the address."""
    workers, servers = [], []
    monkeypatch.setattr(
        supply, "worker_process", lambda: workers.append(ThreadPoolExecutor(1)) or workers[-1]
    )

    def run(root, mode="choose", batch=None, waits=True):
        desk = open_desk(locate(str(root)), batch)
        eventually(lambda: not waits or desk.retrainer.advance() or not desk.retrainer.busy)
        options = Options(mode, "A", batch, Gate("127.0.0.1"), None, False, LinkChanges())
        app = create_app(desk, "secret", options.gate, partial(defaults, desk, options))
        servers.append(server := make_server(options.gate.host, 0, app, threaded=True))
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        return f"http://127.0.0.1:{server.port}/secret/"

    yield run
    for server in servers:
        server.shutdown()
    for worker in workers:
        worker.shutdown(cancel_futures=True)


@pytest.fixture
def command():
    """Runs pal annotate. Returns the process, with its `address`."""
    servers = []

    def run(root, *flags):
        words = [sys.executable, "-m", "pal", "annotate", f"--project={root}", *flags]
        servers.append(server := subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        server.address = next(line.strip() for line in server.stdout if "://" in line)
        return server

    yield run
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def study_of(pal, tmp_path):
    """Makes a project from raw texts by name."""

    def run(texts, *flags, **options):
        (folder := tmp_path / "raw").mkdir()
        for name, text in texts.items():
            (folder / f"{name}.txt").write_bytes(text.encode())
        study = Study.of(pal, tmp_path, folder, *flags, **options)
        add_settings(study.root, "model_type = 'NonStructuredLogisticRegression'")
        return study

    return run
