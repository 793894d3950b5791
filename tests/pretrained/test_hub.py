import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import huggingface_hub
import pytest
from huggingface_hub import errors

from ufo_jax import InputError
from ufo_jax.pretrained import hub


def test_a_cached_checkpoint_in_shards_opens_without_the_hub(cached, monkeypatch):
    folder = cached("plain", "someone/sharded")
    shard = (folder / "model.safetensors").rename(folder / "model-00001-of-00001.safetensors")
    index = {"weight_map": {"any": shard.name}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    downloads = []
    monkeypatch.setattr(hub, "_download", lambda name, _: downloads.append(name) or folder)
    assert hub.locate("someone/sharded").folder == folder
    assert not downloads
    shard.unlink()
    hub.locate("someone/sharded")
    assert downloads


@pytest.mark.parametrize("alias", ["small", "deberta"])
def test_an_alias_is_a_folder_only_if_that_holds_a_config(cached, tmp_path, monkeypatch, alias):
    published = cached("plain", hub.ALIASES[alias])
    monkeypatch.chdir(tmp_path)
    Path(alias).mkdir()
    assert hub.locate(alias).folder == published
    Path(alias, "config.json").write_text("{}")
    assert hub.locate(alias).folder == tmp_path.resolve() / alias


def test_a_missing_folder_is_answered_with_the_aliases(tmp_path):
    with pytest.raises(InputError, match="small, base, deberta, deberta-large, multilingual"):
        hub.locate(tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("kind", "status", "needs_token"),
    [
        (errors.GatedRepoError, 401, True),
        (errors.GatedRepoError, 403, True),
        (errors.RepositoryNotFoundError, 401, True),
        (errors.HfHubHTTPError, 503, False),
    ],
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_gated_or_private_models_error_mentions_a_token(
    cached, monkeypatch, kind, status, needs_token, wrapped
):
    error = kind(f"{status} Error.", response=mock.MagicMock(status_code=status, headers={}))
    if wrapped:  # The client does that when it has also looked in its cache.
        error, cause = errors.LocalEntryNotFoundError("Not in the cache."), error
        error.__cause__ = cause
    for function in ("snapshot_download", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, function, mock.Mock(side_effect=error))
    with pytest.raises(InputError, match="someone/closed") as whole:
        hub.locate("someone/closed")
    cached("plain", "someone/closed")
    with pytest.raises(InputError, match="lacks modules.json") as one_file:
        hub.fetch(hub.locate("someone/closed"), "modules.json")
    for refusal in (whole, one_file):
        assert ("your token in HF_TOKEN" in str(refusal.value)) is needs_token


def locate_in_a_new_process(name, **environment):
    script = f"from ufo_jax.pretrained.hub import locate; print(locate({name!r}).name)"
    command, environment = [sys.executable, "-c", script], os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_a_cached_model_opens_offline(small_model):
    assert "MiniLM2" in locate_in_a_new_process(small_model, HF_HUB_OFFLINE="1").stdout


@pytest.mark.parametrize("offline", ["0", "1"])
def test_with_no_network_and_no_cache_the_error_names_the_model(tmp_path, offline):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        failed = locate_in_a_new_process(
            "small",
            HF_HUB_CACHE=str(tmp_path),
            HF_HUB_OFFLINE=offline,
            HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}",
        )
    assert "InputError: the model 'cross-encoder/nli-MiniLM2-L6-H768'" in failed.stderr
