"""Toy languages that translate word by word, which a tiny model learns in seconds."""

import numpy as np

WORDS = {
    "en": ["the", "guard", "night", "old", "and"],
    "de": ["der", "Wache", "Nacht", "alt", "und"],
    "fr": ["le", "garde", "nuit", "vieux", "et"],
}
LEARNING = [
    "model={global_batch_size:32,micro_batch_size:32}",
    "model.optim.lr=0.01",
    "model.encoder.num_layers=1",
    *(f"model.{site}_dropout=0" for site in ("hidden", "attention", "ffn")),
    "trainer={max_steps:400,val_check_interval:400}",
]


def write_sentences(folder):
    """Writes train.LANGUAGE and valid.LANGUAGE."""
    generator = np.random.default_rng(0)
    for name, count in (("train", 3000), ("valid", 101)):
        lines = [generator.choice(5, generator.integers(1, 7)) for _ in range(count)]
        for language, words in WORDS.items():
            text = "".join(" ".join(words[word] for word in line) + "\n" for line in lines)
            (folder / f"{name}.{language}").write_text(text)
