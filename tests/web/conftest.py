import os
import shutil
import threading

import pytest
from werkzeug.serving import BaseWSGIServer

from tests.tiny import write_csv
from tests.web.reviewing import Client, texts_in

# A browser that is left to itself asks its maker's servers for updates.
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def review(t2t, tmp_path, monkeypatch):
    """Runs the command on these rows, with its server in a thread. The model is in `model`, beside `export.csv`."""
    servers, serve = [], BaseWSGIServer.serve_forever

    def in_a_thread(server):
        servers.append(server)
        threading.Thread(target=serve, args=(server, 0.01), daemon=True).start()

    monkeypatch.setattr(BaseWSGIServer, "serve_forever", in_a_thread)

    def run(rows, *flags):
        export = write_csv(tmp_path / "export.csv", rows) if isinstance(rows, list) else rows
        return Client(t2t("review", export, "--model", tmp_path / "model", "--no-browser", *flags).out.strip())

    yield run
    for server in servers:
        server.shutdown()


@pytest.fixture
def filled(t2t, tmp_path):
    """The texts that `--fill` now writes, into `filled.csv`."""

    def run(column="text"):
        t2t("generate", tmp_path / "model", tmp_path / "export.csv", "--fill", "--out", tmp_path / "filled.csv")
        return texts_in(tmp_path / "filled.csv", column)

    return run


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    path = os.environ.get("T2T_BROWSER") or next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("it needs Chromium on PATH, or in T2T_BROWSER")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield opened
        opened.close()


@pytest.fixture
def tab(browser):
    """Opens an address. The test fails if the page raises an error, or asks for anything from elsewhere."""
    contexts, faults = [], []

    def run(address, width=1200, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(30_000)
        own = address.partition("#")[0], "blob:", "data:"
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address)
        page.locator("main[aria-busy=false]").wait_for()
        return page

    yield run
    for context in contexts:
        context.close()
    assert faults == []
