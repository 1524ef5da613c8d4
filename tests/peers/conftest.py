import os
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download


@pytest.fixture(scope="session")
def published():
    wanted = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return lambda name: Path(snapshot_download(name, allow_patterns=wanted))


def data_folder(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} does not name the folder of the official files")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def glue():
    return data_folder("GLUE")


@pytest.fixture(scope="session")
def scitldr():
    return data_folder("SCITLDR")


@pytest.fixture(scope="session")
def mafand():
    return data_folder("MAFAND")
