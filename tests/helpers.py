"""Made-up data and small tools that several test files use."""

import contextlib
import hashlib
import io
import itertools
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from layerscope.catalog import Catalog
from layerscope.cli import main
from layerscope.model.view import View
from layerscope.workspace import Workspace

ROOT = Path(__file__).parent.parent
DEPTHS = {"small": 6, "medium": 9, "large": 12}
AWKWARD = ["<s>", '<a href="http://127.0.0.1:1/">x</a>', "%{x}", "$x$", "a&amp;b", "_b", "=1+1"]


def unavailable(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI must have {what}")
    pytest.skip(f"needs {what}")


def program(*names):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    found = (shutil.which(name, path=path) for name in names)
    return next(filter(None, found), None) or unavailable(names[0])


def shared(path):
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is not beside this clone")
    return found


def small_sweep():
    rng = np.random.default_rng(1)
    rows = []
    grid = itertools.product(DEPTHS, ("trivia", "math"), ("base", "tuned"), range(4))
    for model, dataset, method, seed in grid:
        for layer in range(DEPTHS[model]):
            hump = np.exp(-(((layer / (DEPTHS[model] - 1) - 0.6) / 0.3) ** 2))
            gain = 0.2 + 0.1 * (method == "tuned") - 0.05 * (dataset == "math")
            auroc, loss = 0.6 + gain * hump + rng.normal(0, 0.01), 2 - hump + rng.normal(0, 0.02)
            rows.append((model, dataset, method, seed, layer, auroc, loss))
    columns = ["model", "dataset", "method", "seed", "layer", "auroc", "loss"]
    return pd.DataFrame(rows, columns=columns)


def example_scores(examples=80):
    rng = np.random.default_rng(2)
    ids = np.arange(examples)
    label, common = ids % 2, rng.normal(size=examples)
    parts = []
    for (model, power), layer in itertools.product({"weak": 1.0, "strong": 2.2}.items(), range(5)):
        signal = power * [0, 0.3, 1, 0.9, 0.4][layer] * (label - 0.5)
        logit = signal + 0.7 * common + 0.7 * rng.normal(size=examples)
        part = {"model": model, "layer": layer, "example": ids, "label": label}
        part |= {"topic": np.where(ids < examples // 2, "art", "law")}
        part |= {"text": [f"This is sentence number {i} of the set." for i in ids]}
        parts.append(pd.DataFrame(part | {"score": (1 / (1 + np.exp(-logit))).round(2)}))
    return pd.concat(parts, ignore_index=True)


def chart_of(study, query):
    workspace = Workspace(Catalog([]), given=[study])
    return workspace.chart(workspace.select(View.parse(query)))


def marks(chart, kind):
    return [mark for panel in chart.panels for mark in panel.marks if isinstance(mark, kind)]


def run(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


def printed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


_given_ports = set()


def free_port():
    """Never one twice: the system may offer a port again until something listens on it."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def fetch(url, data=None, **headers):
    """The status and the body."""
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, data, headers), timeout=60
        ) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


@contextlib.contextmanager
def listening(command, port, **options):
    """Runs a server for as long as the block lasts."""
    process = subprocess.Popen([str(part) for part in command], **options)

    def is_up():
        assert process.poll() is None, f"{command[0]} ended with {process.returncode}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(is_up)
        yield process
    finally:
        process.terminate()
        process.wait(30)


def released(name, folder):
    """Copy a fixture that the first release wrote, fill in its place, and give its results."""
    shutil.copytree(ROOT / "tests/formats" / name, folder, dirs_exist_ok=True)
    scope = hashlib.sha256(repr([str(folder / "results")]).encode()).hexdigest()[:20]
    for path in (folder / "state").glob("*.json"):
        text = path.read_text().replace("ROOT", folder.as_posix())
        path.write_text(text.replace("SCOPE", scope))
    return folder / "results"
