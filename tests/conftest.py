import gc
import os
import tempfile

import pytest
from hypothesis import settings

import helpers
import layerscope

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# No test may touch the state folder of whoever runs the tests, or take their settings.
_state_home = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = _state_home.name
for _name in [name for name in os.environ if name.startswith("LAYERSCOPE_")]:
    del os.environ[_name]


@pytest.fixture(scope="session")
def sweep():
    return helpers.small_sweep()


@pytest.fixture(scope="session")
def scores():
    return helpers.example_scores()


@pytest.fixture
def results(tmp_path, sweep, scores):
    folder = tmp_path / "results"
    folder.mkdir()
    sweep.to_csv(folder / "sweep.csv", index=False)
    scores.to_csv(folder / "scores.csv", index=False)
    return folder


@pytest.fixture
def serve(tmp_path):
    """Starts real servers on free loopback ports, and stops them after the test."""
    started = []

    def start(*sources, **options):
        options.setdefault("state_dir", tmp_path / "state")
        started.append(layerscope.serve(*sources, block=False, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


def pytest_collection_finish():
    """Each collection of garbage would walk all of torch, pandas and the tests again."""
    gc.freeze()
    gc.set_threshold(20_000)
