"""The layout search, machine descriptions, memory estimates and timelines."""

import json

import pytest
import yaml

from harness import ROOT, checkpoint, layout, proa, refusal, tensors, train

H100 = ROOT / "machines" / "h100.yaml"
MT5 = [ROOT / "inputs" / "mt5-3b.yaml", "--vocab-size", 250112]


def plan(*arguments):
    return json.loads(proa("plan", *arguments, "--json").stdout)


@pytest.mark.parametrize(("machine", "ranks"), [("a100", 8), ("h100", 160), ("h100", 1024)])
def test_the_overrides_of_a_search_give_the_plan_that_it_promised(machine, ranks):
    job = [*MT5, "--ranks", ranks, "--machine", H100.with_name(f"{machine}.yaml")]
    found = plan(*job, "--search")["layouts"]
    times = [one["simulated_step_s"] for one in found]
    assert times == sorted(times)
    assert times[0] <= plan(*job)["simulated_step_s"]
    for one in (found[0], found[-1]):
        again = plan(*job, *one["overrides"])
        assert again["fits"]
        assert all(again[key] == pytest.approx(one[key]) for key in one.keys() - {"overrides"})


def test_a_machine_by_name_is_its_file(tmp_path):
    by_name = json.loads(proa("plan", *MT5, "--machine", "H100", "--json", cwd=tmp_path).stdout)
    assert by_name == plan(*MT5, "--machine", H100)
    assert "one of a100, h100" in refusal("plan", *MT5, "--machine", "h1000")


def test_the_forecast_follows_from_the_steps_time():
    found = plan(*MT5, "--ranks", 160, "--machine", "h100")
    seconds = found["simulated_step_s"]
    assert found["simulated_mfu"] == pytest.approx(found["flops_per_step"] / seconds / 160 / 989e12)
    assert found["simulated_tokens_per_s"] == pytest.approx(1920 * (512 + 128) / seconds)
    assert found["simulated_gpu_hours"] == pytest.approx(160 * 1e6 * seconds / 3600)


@pytest.mark.parametrize("optimizer", ["adamw", "adafactor"])
def test_the_planned_checkpoint_is_as_large_as_the_real_ones_tensors(
    translation, optimizer, tmp_path
):
    train(translation, tmp_path, f"model.optim.name={optimizer}", "trainer.max_steps=1")
    stored = sum(values.nbytes for values in tensors(checkpoint(tmp_path)).values())
    assert plan(tmp_path / "deck.yaml")["checkpoint_bytes"] == stored


def test_a_search_keeps_the_decks_own_memory_limit_and_names_it():
    search = [*MT5, "--ranks", 8, "--machine", "h100", "--search"]
    assert "memory_limit_gib = 1 " in refusal("plan", *search, "model.memory_limit_gib=1")
    for found in plan(*search, "model.memory_limit_gib=20")["layouts"]:
        assert not [word for word in found["overrides"] if "memory_limit" in word]


def test_a_search_says_if_the_model_cannot_be_exported():
    search = ["--ranks", 2, "--machine", "h100", "--search"]
    assert "cannot be exported" in proa("plan", *MT5, *search).stdout
    assert (
        "cannot be exported"
        not in proa("plan", ROOT / "inputs/bench/t5-small.yaml", *search).stdout
    )


def test_sharded_gradients_fit_11b_parameters_without_tensor_ranks():
    stack = "{hidden_size:4096,ffn_hidden_size:10240,num_attention_heads:64}"
    job = [*MT5, f"model.encoder={stack}", f"model.decoder={stack}", *layout(1, 1)]
    job += ["model.micro_batch_size=4", "--ranks", 64, "--machine", "h100"]
    assert plan(*job)["parameters"] > 11e9
    assert not plan(*job)["fits"]
    assert plan(*job, "model.optim.sharded_gradients=true")["fits"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["virtual_pipeline_model_parallel_size=200"], "too few for 2 stages of 200 chunks"),
        (["virtual_pipeline_model_parallel_size=2", "pipeline_cuts=[9]"], "3 block numbers"),
        (
            ["virtual_pipeline_model_parallel_size=2", "pipeline_model_parallel_split_rank=1"],
            "set that to 0",
        ),
        (["optim={sharded:false,sharded_gradients:true}"], "needs model.optim.sharded"),
        (["optim.grad_sync_dtype=fp16"], "needs the loss scaling"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(settings, words):
    assert words in refusal("plan", *MT5, *layout(1, 2), *(f"model.{one}" for one in settings))


def test_every_time_is_labelled_as_simulated(tmp_path):
    job = ["plan", *MT5, "--ranks", 8, "--machine", H100, *layout(2, 2)]
    assert "All times are simulated" in proa(*job, "--search").stdout
    assert "simulated" in proa(*job, "--trace", tmp_path / "t.json").stdout
    assert "stage 1, simulated" in (tmp_path / "t.json").read_text()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"memory_gib": 4}, "no layout"),
        ({"memory_gb_s": "fast"}, "a number above 0"),
        ({"memory_gb": 1}, "did you mean memory_gib"),
    ],
)
def test_a_bad_or_small_machine_is_refused(change, words, tmp_path):
    (tmp_path / "m.yaml").write_text(yaml.safe_dump(yaml.safe_load(H100.read_text()) | change))
    assert words in refusal(
        "plan", *MT5, "--ranks", 8, "--machine", tmp_path / "m.yaml", "--search"
    )


@pytest.mark.native
def test_a_measured_machine_plans_a_layout_that_trains(translation, tmp_path):
    assert "network is not measured" in proa("machine", "-o", tmp_path / "m.yaml", ranks=2).stderr
    best = plan(translation, "--ranks", 2, "--machine", tmp_path / "m.yaml", "--search")["layouts"][
        0
    ]
    proa("train", translation, *best["overrides"], "trainer.max_steps=1", ranks=2, cwd=tmp_path)


def work_in(path, process):
    events = json.loads(path.read_text())["traceEvents"]
    own = [
        event
        for event in events
        if event["pid"] == process and "micro_batch" in event.get("args", {})
    ]
    assert all(
        before["ts"] + before["dur"] <= after["ts"] + 0.01 for before, after in zip(own, own[1:])
    )
    return " ".join(f"{event['name'][0]}{event['args']['micro_batch']}" for event in own)


def test_the_simulator_plays_the_schedule_that_the_ranks_run(translation, tmp_path):
    options = [
        *layout(1, 2),
        "model.pipeline_schedule=zero_bubble",
        "trainer={max_steps:1,limit_val_batches:0}",
    ]
    train(translation, tmp_path, *options, "--trace", tmp_path / "real.json", grid=(1, 2, 1))
    plan(tmp_path / "deck.yaml", "--machine", H100, "--trace", tmp_path / "played.json")
    for name in ("real.json", "played.json"):
        assert work_in(tmp_path / name, 1) == "f0 f1 b0 f2 b1 f3 b2 b3"
        assert work_in(tmp_path / name, 2) == "f0 b0 f1 b1 w0 f2 b2 w1 f3 b3 w2 w3"
    source, target = yaml.safe_load((tmp_path / "deck.yaml").read_text())["model"]["mean_lengths"]
    assert 3 < min(source, target) <= max(source, target) < 40


def test_zero_bubble_defers_nothing_that_memory_cannot_hold(translation, tmp_path):
    options = [*layout(1, 2), "model={pipeline_schedule:zero_bubble,memory_limit_gib:1e-9}"]
    assert not plan(translation, *options, "--machine", H100, "--trace", tmp_path / "t.json")[
        "fits"
    ]
    assert work_in(tmp_path / "t.json", 2) == "f0 b0 f1 b1 f2 b2 f3 b3"
    assert "needs more than" in train(translation, tmp_path, *options, grid=(1, 2, 1)).stderr
