"""S3, against moto on loopback. The credentials are made up, and no other host is asked."""

import importlib.util
import os
import threading
from pathlib import Path

import pytest

from helpers import eventually, free_port, printed, run, unavailable
from layerscope.catalog import Catalog, jobs, mirror
from layerscope.config.limits import Limits
from layerscope.config.options import settings_from_environment
from read.support import at, curve, table

URL = "s3://lab/runs"


class Bucket:
    def __init__(self, port):
        import boto3

        self.port, self.server = port, None
        self.start()
        self.client = boto3.Session().client("s3", endpoint_url=f"http://127.0.0.1:{port}")
        self.client.create_bucket(Bucket="lab")

    def start(self):
        from moto.server import ThreadedMotoServer

        self.server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self.server.start()

    def put(self, key, content):
        body = content if isinstance(content, str) else content.to_csv(index=False)
        self.client.put_object(Bucket="lab", Key=key, Body=body.encode())


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    if not all(map(importlib.util.find_spec, ("s3fs", "moto"))):
        unavailable("s3fs and moto")
    import s3fs
    from moto.core.model_instances import reset_model_data
    from moto.s3.models import s3_backends

    port = free_port()
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    variables = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "MOTO_S3_DEFAULT_MAX_KEYS": "3",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    # A thread that outlives its test must not connect anew, without these variables.
    s3fs.S3FileSystem.clear_instance_cache()
    store = mirror._connect()
    store.connect()
    monkeypatch.setattr(mirror, "_connect", lambda: store)
    monkeypatch.setattr(mirror, "_POLL_S", 0.1)
    threads, made = set(threading.enumerate()), Bucket(port)
    yield made
    for thread in set(threading.enumerate()) - threads:
        if thread.name == mirror.THREAD_NAME:
            thread.join()
    made.server.stop()
    s3_backends.reset()
    reset_model_data()


@pytest.fixture
def follow(bucket, tmp_path):
    made = []

    def start():
        made.append(catalog := Catalog([Path(URL)], tmp_path / "state"))
        catalog.watch()
        assert catalog.wait(60)
        return catalog

    yield start
    for catalog in made:
        catalog.close()


def values(catalog, study):
    found = catalog.snapshot().studies.get(study)
    return found and found.table["value"].tolist()


def test_a_command_reads_every_page_of_a_listing_and_nothing_else(bucket, tmp_path):
    for seed in range(8):
        bucket.put(f"runs/gpt2/seed_{seed}.csv", table(seed))
    for other in ("runs-old/gpt2/seed_9.csv", "runs/../../../../out.csv", "runs/plot.png"):
        bucket.put(other, table(50))
    bucket.put("runs/probe.pkl", "never fetched")
    assert bucket.client.list_objects_v2(Bucket="lab")["IsTruncated"]
    found = printed("table", URL, "--state-dir", tmp_path / "state")
    assert set(found["n"]) == {8} and found["value"][0] == pytest.approx(at(0, 3.5))
    copies = {p.name: p.stat().st_size for p in tmp_path.rglob("*.*") if "files" in p.parts}
    assert len(copies) == 9 and copies["probe.pkl"] == 0 and not list(tmp_path.rglob("out.csv"))


def test_changes_are_followed_and_an_outage_keeps_the_last_data(bucket, follow):
    bucket.put("runs/r.csv", table(0))
    bucket.put("runs/x.csv", table(metric="snr"))
    catalog = follow()
    assert values(catalog, "r") == curve(0)
    bucket.put("runs/r.csv", table(1))
    bucket.client.delete_object(Bucket="lab", Key="runs/x.csv")
    eventually(lambda: (values(catalog, "r"), values(catalog, "x")) == (curve(1), None))

    bucket.server.stop()
    (flag,) = eventually(lambda: catalog.snapshot().studies["r"].flags)
    assert "last data" in flag and catalog.snapshot().skipped[0].path == URL
    restarted = follow()
    assert values(restarted, "r") == curve(1) and restarted.snapshot().studies["r"].flags == (flag,)

    bucket.start()
    bucket.put("runs/r.csv", table(2))
    for each in (catalog, restarted):
        eventually(lambda each=each: values(each, "r") == curve(2) and not each.snapshot().skipped)
        assert not each.snapshot().studies["r"].flags


def test_a_large_object_holds_up_no_small_one(bucket, follow, monkeypatch):
    monkeypatch.setattr(jobs, "LARGE_BYTES", 800)
    store, asked, release = mirror._connect(), threading.Event(), threading.Event()
    get_file = store.get_file

    def held(key, place):
        if "big" in key:
            asked.set()
            assert release.wait(60)
        get_file(key, place)

    monkeypatch.setattr(store, "get_file", held)
    catalog = follow()
    bucket.put("runs/big.csv", table(0, range(100), metric="snr"))
    assert asked.wait(60)
    bucket.put("runs/r.csv", table())
    eventually(lambda: values(catalog, "r") == curve())
    release.set()
    eventually(lambda: values(catalog, "big") == curve(0, range(100)))


def test_a_missing_bucket_and_objects_past_a_limit_are_named(bucket, tmp_path):
    result = run("table", "s3://nowhere/runs", "--state-dir", tmp_path / "state")
    assert result.exit_code == 1 and "s3://nowhere/runs: It cannot be read" in result.stderr
    bucket.put("runs/a.csv", "layer,acc\n" + "0,0.5\n" * 200_000)
    bucket.put("runs/b.csv", table())
    bucket.put("runs/c.csv", table())
    for limits, cause in ((Limits(files=1), "MAX_FILES"), (Limits(file_mb=1), "MAX_FILE_MB")):
        (skipped,) = Catalog([Path(URL)], tmp_path / "state", limits).refresh().skipped
        assert cause in skipped.cause


def test_an_address_survives_the_variable_and_the_working_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("LAYERSCOPE_PATHS", os.pathsep.join([URL, str(tmp_path)]))
    settings = settings_from_environment()
    state = settings.state
    monkeypatch.chdir(tmp_path)
    assert settings.paths == (Path(URL), tmp_path) and settings.state == state


def test_a_doubled_slash_loses_no_seed(bucket, tmp_path):
    for seed, key in enumerate(["runs/a/seed_0.csv", "runs/a//seed_1.csv", "runs//a/seed_2.csv"]):
        bucket.put(key, table(seed))
    snapshot = Catalog([Path(URL)], tmp_path / "state").refresh()
    (study,) = snapshot.studies.values()
    assert sorted(study.table["value"]) == sorted(curve(0) + curve(1) + curve(2))
    assert not study.flags and not snapshot.skipped


def test_a_key_that_cannot_have_its_own_copy_is_named(bucket, tmp_path):
    bucket.put("runs/a/probe.csv", table(0))
    bucket.put("runs/a//probe.csv", table(1))
    snapshot = Catalog([Path(URL)], tmp_path / "state").refresh()
    assert snapshot.studies["probe"].table["value"].tolist() == curve(0)
    assert [own.path for own in snapshot.skipped] == ["s3://lab/runs/a//probe.csv"]


def test_an_archived_object_keeps_back_only_itself_until_it_is_restored(bucket, follow):
    bucket.put("runs/seed_0.csv", table(0))
    bucket.put("runs/seed_1.csv", table(1))
    archived = {"Bucket": "lab", "Key": "runs/seed_2.csv"}
    body = table(2).to_csv(index=False).encode()
    bucket.client.put_object(**archived, Body=body, StorageClass="GLACIER")
    catalog = follow()

    def study():
        return next(iter(catalog.snapshot().studies.values()))

    assert study().table["value"].tolist() == curve(0) + curve(1)
    assert "seed_2.csv” cannot be copied" in study().flags[0]
    assert "restore it" in catalog.snapshot().skipped[0].cause
    bucket.client.restore_object(**archived, RestoreRequest={"Days": 1})
    eventually(lambda: len(study().table) == 18 and not study().flags)
