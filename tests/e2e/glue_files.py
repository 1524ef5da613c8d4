"""Generated files in GLUE's layouts. The first word of the first text gives the label away."""

import random

from harness import DATA

PAIR = ("sentence1", "sentence2")
TWO_WAY = ["entailment", "not_entailment"]
THREE_WAY = ["contradiction", "entailment", "neutral"]
MNLI = "index promptID pairID genre a_parse b_parse c_parse d_parse sentence1 sentence2 label1"
STS = "index genre filename year old_index source1 source2 sentence1 sentence2 score"
# The header, the columns of the texts, that of the label, and its values.
TASKS = {
    "CoLA": (["source", "label", "mark", "sentence"], ["sentence"], "label", "01"),
    "SST-2": (["sentence", "label"], ["sentence"], "label", "01"),
    "MRPC": (
        ["Quality", "#1 ID", "#2 ID", "#1 String", "#2 String"],
        ["#1 String", "#2 String"],
        "Quality",
        "01",
    ),
    "STS-B": (STS.split(), PAIR, "score", ["0.000", "2.400", "5.000"]),
    "QQP": (
        ["id", "qid1", "qid2", "question1", "question2", "is_duplicate"],
        ["question1", "question2"],
        "is_duplicate",
        "01",
    ),
    "MNLI": ([*MNLI.split(), "gold_label"], PAIR, "gold_label", THREE_WAY),
    "QNLI": (
        ["index", "question", "sentence", "label"],
        ["question", "sentence"],
        "label",
        TWO_WAY,
    ),
    "RTE": (["index", *PAIR, "label"], PAIR, "label", TWO_WAY),
    "WNLI": (["index", *PAIR, "label"], PAIR, "label", "01"),
}
WORDS = sorted(set((DATA / "train.en").read_text().lower().split()))[:40]
# WORDS[2] differs from WORDS[1] only in its last mark, which a tiny model often fails to see.
CLUES = [WORDS[0], WORDS[1], "student"]


def rows(task, count, seed=0):
    """The header, and then `count` rows."""
    header, texts, label, values = TASKS[task]
    draw = random.Random(seed)
    table = [list(header)]
    for number in range(count):
        kind = draw.randrange(len(values))
        row = dict.fromkeys(header, str(number)) | {label: values[kind]}
        for name in texts:
            row[name] = " ".join(draw.choices(WORDS[3:], k=draw.randint(1, 4)))
        row[texts[0]] = f"{CLUES[kind]} {row[texts[0]]}"
        table.append(list(row.values()))
    return table


def as_text(table):
    return "".join("\t".join(row) + "\n" for row in table)


def write_task(folder, task, training=64, held_out=21):
    folder = folder / task
    folder.mkdir(parents=True)
    names = ["dev_matched", "dev_mismatched"] if task == "MNLI" else ["dev"]
    for seed, name in enumerate(["train", *names]):
        table = rows(task, held_out if seed else training, seed)
        (folder / f"{name}.tsv").write_text(as_text(table[task == "CoLA" :]))
    return folder


def glue_options(model, task, path):
    return [
        f"model.restore_from_path={model}",
        f"model.data.train_ds.task_name={task}",
        f"model.data.train_ds.file_path={path}",
    ]


def as_in_pytorch(rate):
    """Twenty steps of eight rows, in order, with nothing left to chance."""
    settings = [f"model.{site}_dropout=0" for site in ("hidden", "attention", "ffn", "embedding")]
    settings += ["trainer.max_steps=20", "trainer.log_every_n_steps=1", "model.optim.sched=null"]
    settings += ["model.global_batch_size=8", "model.data.train_ds.shuffle=false"]
    settings += ["model.data.validation_ds=null", "exp_manager.create_checkpoint_callback=false"]
    return [*settings, f"model.optim.lr={rate}"]
