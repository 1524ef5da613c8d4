"""Bad input ends the job before step 1, with one message and exit status 2."""

import shutil

import pytest

from harness import DATA, checkpoint, layout, refusal

FAULTS = {
    "misspelt key": (["model.encoder.num_layer=2"], ["num_layer;", "model.encoder.num_layers?"]),
    "missing file": (
        ["model.train_ds.src_file_name=gone.en"],
        ["src_file_name", "gone.en", "No such"],
    ),
    "unequal files": ([f"model.train_ds.tgt_file_name={DATA}/train.de"], ["319 lines", "has 330"]),
    "heads and width": (["model.encoder.num_attention_heads=5"], ["heads = 5", "hidden_size = 32"]),
    "heads and ranks": (layout(4) + ["model.encoder.num_attention_heads=2"], ["heads = 2", "1, 2"]),
    "rank count": (layout(1, 3), ["pipeline_model_parallel_size = 3", "multiple of 3"]),
    "no length": (["~trainer.max_steps"], ["trainer.max_steps"]),
    "not a tokenizer": (
        [f"model.encoder_tokenizer.model={DATA}/train.en"],
        ["not a SentencePiece"],
    ),
    "huge vocabulary": (
        ["model.encoder_tokenizer={model:null,vocab_size:90000}"],
        ["vocab_size", "too high"],
    ),
    "too few positions": (["model.max_position_embeddings=8"], ["max_seq_length = 40", "= 8"]),
    "worst is best": (["exp_manager.checkpoint_callback_params.mode=max"], ["worst val_loss"]),
    "cut beyond the end": (["model.pipeline_cuts=[99]", *layout(1, 2)], ["pipeline"]),
    "languages alone": (["model.tgt_language=[de,fr]"], ["model.multilingual=true"]),
    "too few corpora": (
        ["model={multilingual:true,src_language:en,tgt_language:[de,fr]}"],
        ["2 language pairs", "data for 1"],
    ),
    "probabilities": (["model.train_ds.concat_sampling_probabilities=[1,2]"], ["1 number"]),
    "all dropped": (
        ["model.train_ds={dataset_type:text,clean:true,min_seq_length:99}"],
        ["drops every pair"],
    ),
    "early stopping": (
        ["exp_manager.create_early_stopping_callback=true", "~model.validation_ds"],
        ["needs validation data"],
    ),
    "lacking feature": (["model.num_moe_experts=8"], ["model.num_moe_experts = 8"]),
    "schedule": (["model.optim.sched.name=T5InverseSquareRootAnnealing"], ["constant_steps"]),
}


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_once_and_leaves_no_trace(translation, fault, ranks, tmp_path):
    overrides, parts = FAULTS[fault]
    message = refusal("train", translation, *overrides, ranks=ranks, cwd=tmp_path)
    assert [part for part in parts if part not in message] == [], message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("model.data.data_prefix=[gone]", "gone.idx"),
        ("model.data.data_prefix=null", "names no data"),
        (f"model.data.data_prefix={DATA}/indexed/nemo_i32.bin", "without its extension"),
        (f"model.data.data_prefix={DATA}/indexed/nemo_i32", "use the tokenizer"),
        ("model.data.splits_string=0,1,1", "nothing to train on"),
        ("model.tokenizer.num_sentinel_tokens=0", "num_sentinel_tokens = 0"),
        ("model.data.seq_length_dec=4", "seq_length_dec = 4"),
        ("exp_manager.explicit_log_dir=/dev/null/run", "/dev/null/run"),
        ("model={pipeline_model_parallel_size:2,pipeline_cuts:[99]}", "block 99"),
    ],
)
def test_faults_of_pretraining(pretraining, override, named, tmp_path):
    assert named in refusal("train", pretraining, override, ranks=2, cwd=tmp_path)


@pytest.mark.parametrize("ranks", [1, 4])
def test_a_missing_deck(ranks):
    assert "gone.yaml: No such file" in refusal("train", "gone.yaml", ranks=ranks)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["trian"], "did you mean train"),
        (["train"], "name a deck"),
        (["train", "trainer.max_steps=1"], "name a deck before"),
        (["train", "--jsn"], "--jsn"),
        (["score", "--hyp", "a", "--ref", "b"], "a: No such file"),
        (["score", "stray"], "stray"),
        (["tokenizer", "--vocab-size", "many"], "--vocab-size many"),
        (["inspect", DATA / "train.en"], "not an HDF5 file"),
        (["inspect", DATA], "holds no checkpoint"),
    ],
)
def test_faults_of_the_command_line(arguments, named):
    assert named in refusal(*arguments)


def test_tasks_that_mpi_did_not_join_are_refused(translation):
    assert "--mpi=pmix" in refusal("train", translation, SLURM_STEP_NUM_TASKS="4")


def test_a_run_is_never_started_afresh_over_another(finished_run):
    message = refusal("train", finished_run / "deck.yaml", "exp_manager.resume_if_exists=false")
    assert "already holds a run" in message
    assert checkpoint(finished_run).exists()


def test_a_users_own_deck_is_never_replaced(translation, tmp_path):
    deck = shutil.copy(translation, tmp_path / "deck.yaml")
    assert "would replace" in refusal("train", deck, f"exp_manager.explicit_log_dir={tmp_path}")
    assert deck.read_text() == translation.read_text()


def test_a_bad_validation_record_is_found_before_step_1(files, pretraining, tmp_path):
    shutil.copy(files / "en.idx", tmp_path)
    (tmp_path / "en.bin").write_bytes((files / "en.bin").read_bytes()[:-2] + b"\xff\xff")
    options = ["model.data={data_prefix:en,splits_string:40/60/0}"]
    assert "id 65535" in refusal("train", pretraining, *options, ranks=2, cwd=tmp_path)
    assert not (tmp_path / "nemo_experiments").exists()


def test_a_copied_checkpoint_is_never_replaced(translation, finished_run, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    shutil.copy(checkpoint(finished_run), checkpoint(tmp_path))
    message = refusal("train", translation, f"exp_manager.explicit_log_dir={tmp_path}")
    assert f"rename it {checkpoint(tmp_path, 10)}" in message


@pytest.mark.parametrize(
    ("argument", "named"), [("in.txt", "-i in.txt"), ("model.optim.lr=1", "no effect")]
)
def test_translate_takes_only_what_affects_it(finished_run, argument, named):
    assert named in refusal("translate", finished_run, argument)
