"""The explorer where researchers run it: on Windows, on a hub, and in notebooks."""

import mimetypes
import os
import re
import sys
import time
import urllib.request

import plotly.io
import pytest

import layerscope
from layerscope.config.resources import plotly_script
from layerscope.render.plotly.bundle import small_plotly, trimmed
from web.exploring import answered


def scripts(client):
    return re.findall(r'<script[^>]* src="([^"]+)"', client.get("/").text)


def line_chart(client):
    return answered(client, "study=sweep")["line-graph"]["figure"]["data"]


def test_scripts_keep_their_type_whatever_the_registry_says(connect, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    client = connect()
    mimetypes.guess_type("late.pdf")
    assert {client.get(script).mimetype for script in scripts(client)} == {"text/javascript"}


@pytest.mark.parametrize("name", ["DASH_URL_BASE_PATHNAME", "dash_url_base_pathname"])
def test_a_hubs_dash_variables_are_ignored_and_left_as_they_were(connect, monkeypatch, name):
    monkeypatch.setenv(name, "/user/ada/proxy/8050/")
    monkeypatch.setenv("DASH_COMPRESS", "true")
    client = connect()
    assert "/user/ada" not in client.get("/").text and line_chart(client)
    assert os.environ[name] == "/user/ada/proxy/8050/"


def test_the_page_is_the_same_under_plotlys_other_json_engine(connect, monkeypatch):
    client = connect()
    client.get("/api/studies")
    expected = line_chart(client)
    monkeypatch.setattr(plotly.io.json.config, "default_engine", "json")
    assert line_chart(client) == expected
    assert client.get("/_dash-layout").json["props"]["className"] == "explorer"


def test_vs_code_may_frame_the_explorer_of_a_notebook_only(serve, results, monkeypatch):
    def ancestors():
        with urllib.request.urlopen(serve(results).url) as answer:
            return answer.headers["Content-Security-Policy"].partition("frame-ancestors")[2].split()

    assert ancestors() == ["'self'"]
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert {"vscode-webview:", "vscode-file:"} < set(ancestors())


def test_the_small_plotly_keeps_every_module_that_it_calls_and_its_licence():
    whole, small = plotly_script().read_text("utf-8"), small_plotly().decode()
    wrapper = re.search(r"var ([\w$]+)=\(e,t\)=>\(\)=>\{try\{return t\|\|", whole)[1]

    def defined(script):
        return set(re.findall(rf"var ([\w$]+)={re.escape(wrapper)}\(", script))

    called = set(re.findall(r"=([\w$]{3})\(\)[,;.]", small))
    assert len(small) < len(whole) / 3
    assert called & defined(whole) <= defined(small)
    assert small.startswith(whole[:200]) and small.endswith(whole[-200:])
    assert trimmed(b"window.Plotly = {};") == b"window.Plotly = {};"


def test_a_stopped_server_is_no_longer_drawing_its_first_view(results, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "layerscope.web.server._draw_first_view", lambda *_: (time.sleep(0.5), drawn.append(True))
    )
    layerscope.serve(results, block=False, in_memory=True).stop()
    assert drawn


def test_a_server_stops_though_a_last_answer_wakes_it_first(results, serve, monkeypatch):
    server = serve(results)
    trigger = server._server.trigger
    pull = trigger._physical_pull
    monkeypatch.setattr(trigger, "_physical_pull", lambda: (pull(), time.sleep(0.3), pull()))
    server.stop()
    assert not server._thread.is_alive()
