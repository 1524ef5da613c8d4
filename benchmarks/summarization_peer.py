"""The recipe of inputs/summarize.yaml in transformers' trainer. It prints ROUGE as JSON."""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
from pathlib import Path

import transformers
from rouge_score.rouge_scorer import RougeScorer

from common import Json

METRICS = ["rouge1", "rouge2", "rougeL"]


def read_papers(path: str) -> list[Json]:
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def main(folder: str, training: str, validation: str, precision: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)

    def encode(paper: Json) -> Json:
        source = "summarize: " + " ".join(paper["source"])
        labels = tokenizer(paper["target"][0], truncation=True, max_length=64).input_ids
        return {**tokenizer(source, truncation=True, max_length=256), "labels": labels}

    papers = read_papers(validation)
    with tempfile.TemporaryDirectory() as run:
        settings = transformers.Seq2SeqTrainingArguments(
            run,
            num_train_epochs=1,
            per_device_train_batch_size=8,
            per_device_eval_batch_size=32,
            learning_rate=3e-4,
            bf16=precision == "bf16",
            use_cpu=True,
            predict_with_generate=True,
        )
        trainer = transformers.Seq2SeqTrainer(
            model,
            settings,
            transformers.DataCollatorForSeq2Seq(tokenizer, model),
            [encode(paper) for paper in read_papers(training)],
        )
        trainer.train()
        ids = trainer.predict(
            [encode(paper) for paper in papers], max_length=49, no_repeat_ngram_size=3
        ).predictions
    summaries = tokenizer.batch_decode(ids.clip(min=0), skip_special_tokens=True)
    scorer = RougeScorer(METRICS, use_stemmer=True)
    scores = [scorer.score_multi(paper["target"], text) for paper, text in zip(papers, summaries)]
    means = {name: 100 * statistics.mean(one[name].fmeasure for one in scores) for name in METRICS}
    print(json.dumps(means))


if __name__ == "__main__":
    main(*sys.argv[1:])
