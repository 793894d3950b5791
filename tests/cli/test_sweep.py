from unittest import mock


def test_flags_reach_the_sweep_and_its_table_is_printed(cli):
    flags = ["--workdir", "runs", "--set", "model=small", "--set", "steps=3", "--shard", "1/4"]
    flags += ["--side-by-side", "2"]
    with mock.patch("ufo_jax.experiments.sweep.run_sweep", autospec=True) as run_sweep:
        run_sweep.return_value = "first\nsecond"
        result = cli("sweep", "config.py", *flags)
    assert (result.status, result.out) == (0, "first\nsecond\n")
    run_sweep.assert_called_once_with(
        "config.py", "runs", overrides=["model=small", "steps=3"], shard=(1, 4), side_by_side=2
    )
