import functools
import hashlib
import http.server
import os
import shutil
import socket
import sys
import threading
import time
import urllib.request
from types import SimpleNamespace

import pytest
from pyarrow import parquet

from ufo_jax.data.benchmarks import download, load_split, mctest_download, sample_examples, tfds
from ufo_jax.errors import InputError


def file_name(url):
    return url.rsplit("/", 1)[-1]


@pytest.fixture(autouse=True)
def host(small_data, tmp_path, monkeypatch):
    """Sends every download to a server on 127.0.0.1, and stops any other connection."""
    served = tmp_path / "served"
    for folder in ("gap", "mctest"):
        shutil.copytree(small_data / folder, served, dirs_exist_ok=True)
    for folder in ("MNLI", "RTE", "SciTailV1.1"):
        shutil.make_archive(str(served / folder), "zip", small_data, folder)
    sums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in served.iterdir()}

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    host = SimpleNamespace(port=server.server_port, served=served, cache=tmp_path / "cache")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    registered, resolve, strays = tfds._checksums, socket.getaddrinfo, []

    def open_locally(url, timeout):
        return opener.open(f"http://127.0.0.1:{host.port}/{file_name(url)}", timeout=timeout)

    def resolve_locally(address, *args, **kwargs):
        if address != "127.0.0.1":
            strays.append(address)
            raise OSError(f"a test asked for {address}")
        return resolve(address, *args, **kwargs)

    monkeypatch.setenv("UFO_JAX_CACHE", str(host.cache))
    monkeypatch.delenv("NO_GCE_CHECK", raising=False)
    monkeypatch.setattr(download, "urlopen", open_locally)
    monkeypatch.setattr(socket, "getaddrinfo", resolve_locally)
    monkeypatch.setattr(
        tfds, "_checksums", lambda b: {url: sums.get(file_name(url)) for url in registered(b)}
    )
    for split, checksums in mctest_download._CHECKSUMS.items():
        for ending in checksums:
            monkeypatch.setitem(checksums, ending, sums[f"mc500.{split}.{ending}"])
    yield host
    server.shutdown()
    server.server_close()
    assert not strays


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.mark.parametrize("name", ["mnli", "rte", "scitail", "gap", "mctest"])
def test_a_download_gives_the_same_examples_as_the_files(name, small_data, capsys):
    for split in ("train", "dev") if name in ("mnli", "rte") else ("train", "dev", "test"):
        downloaded, read = load_split(name, split), load_split(name, split, small_data)
        assert downloaded == read
        assert sample_examples(name, downloaded, 2, 42) == sample_examples(name, read, 2, 42)
    assert capsys.readouterr().out == ""
    assert "tensorflow" not in sys.modules
    assert "NO_GCE_CHECK" not in os.environ


@pytest.mark.parametrize(("name", "file"), [("rte", "RTE.zip"), ("mctest", "mc500.dev.tsv")])
def test_a_failed_download_says_at_once_how_to_mend_it(name, file, host, closed_port, small_data):
    tfds._builder("rte", host.cache)  # Keeps TFDS's import out of the timing.
    host.port = closed_port
    start = time.monotonic()
    with pytest.raises(InputError, match=f"https://\\S+/{file} failed") as caught:
        load_split(name, "dev")
    assert time.monotonic() - start < 10
    assert f"save it as {host.cache / 'downloads' / file}" in str(caught.value)

    shutil.copytree(host.served, host.cache / "downloads", dirs_exist_ok=True)
    assert load_split(name, "dev") == load_split(name, "dev", small_data)


def test_a_prepared_benchmark_needs_neither_host_nor_archive(host, closed_port):
    first = load_split("rte", "dev")
    host.port = closed_port
    shutil.rmtree(host.cache / "downloads")
    assert load_split("rte", "dev") == first


def test_a_changed_file_is_refused_and_not_kept(host):
    (host.served / "mc500.dev.ans").write_text("A\tA\tA\tA\n" * 2)
    with pytest.raises(InputError, match="mc500.dev.ans failed .*checksum"):
        load_split("mctest", "dev")
    assert not list((host.cache / "downloads").glob("*.ans*"))


def test_a_damaged_copy_in_the_cache_is_fetched_again(host):
    first = load_split("mctest", "dev")
    (host.cache / "downloads" / "mc500.dev.ans").write_text("A\tA\tA\tA\n" * 2)
    assert load_split("mctest", "dev") == first


def test_a_missing_file_is_named(host):
    (host.served / "mc500.test.ans").unlink()
    with pytest.raises(InputError, match="MCTestAnswers/mc500.test.ans failed .*404"):
        load_split("mctest", "test")


def test_the_statements_come_from_a_commit_that_has_them(host):
    (host.served / "mc500.dev.statements.tsv").unlink()
    with pytest.raises(InputError, match="UCLMCTest/625aef5[0-9a-f]{33}/datasets/statements/mc5"):
        load_split("mctest", "dev")


def test_rte_test_is_refused_before_any_download(host):
    with pytest.raises(InputError, match="private.*dev split"):
        load_split("rte", "test")
    assert not host.cache.exists()


def test_a_prepared_copy_that_lacks_rows_is_refused(host):
    load_split("rte", "dev")
    (shard,) = host.cache.glob("tfds/glue/rte/*/*validation.parquet*")
    parquet.write_table(parquet.read_table(shard).slice(0, 5), shard)
    with pytest.raises(InputError, match="holds 5 of the 250 validation rows; delete"):
        load_split("rte", "dev")
