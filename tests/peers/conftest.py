import os
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download


@pytest.fixture(scope="session")
def published():
    wanted = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return lambda name: Path(snapshot_download(name, allow_patterns=wanted))


@pytest.fixture(scope="session")
def glue():
    if "GLUE" not in os.environ:
        pytest.skip("GLUE does not name the folder of the official files")
    return Path(os.environ["GLUE"])
