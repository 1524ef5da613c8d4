"""Reads and writes safetensors, and writes what torch.save does, with NumPy alone."""

import io
import json
import pickle
import sys
import types
import zipfile
from collections import OrderedDict
from unittest import mock

import numpy as np

TYPES = {"F32": np.float32, "I64": np.int64}


def read_safetensors(path):
    raw = path.read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    entries = json.loads(raw[8:start])
    entries.pop("__metadata__", None)
    return {
        name: np.frombuffer(raw[start:][slice(*one["data_offsets"])], TYPES[one["dtype"]]).reshape(
            one["shape"]
        )
        for name, one in entries.items()
    }


def write_safetensors(path, arrays):
    entries, data = {}, b""
    for name, array in arrays.items():
        place = [len(data), len(data) + array.nbytes]
        entries[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": place}
        data += array.tobytes()
    header = json.dumps(entries).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)


def torch_bytes(value):
    """A ZIP64 in which each array is a transposed view, one element into its storage."""
    modules = {name: types.ModuleType(name) for name in ("torch", "torch._utils")}

    def stand_in(module, name):
        setattr(modules[module], name, type(name, (), {"__module__": module}))
        return getattr(modules[module], name)

    rebuild, kind = (
        stand_in("torch._utils", "_rebuild_tensor_v2"),
        stand_in("torch", "FloatStorage"),
    )
    storages = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, item):
            if not isinstance(item, bytearray):
                return None
            storages.append(item)
            return "storage", kind, str(len(storages)), "cuda:0", len(item) // 4

        def reducer_override(self, item):
            if not isinstance(item, np.ndarray):
                return NotImplemented
            stored = np.asfortranarray(item)
            strides = tuple(stride // 4 for stride in stored.strides)
            return rebuild, (
                bytearray(bytes(4) + stored.tobytes("F")),
                1,
                item.shape,
                strides,
                False,
                OrderedDict(),
            )

    pickled, whole = io.BytesIO(), io.BytesIO()
    with mock.patch.dict(sys.modules, modules):
        Pickler(pickled, 2).dump(value)
    members = {"data.pkl": pickled.getvalue()} | {f"data/{i}": s for i, s in enumerate(storages, 1)}
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0), zipfile.ZipFile(whole, "w") as archive:
        for name, content in members.items():
            with archive.open(f"archive/{name}", "w", force_zip64=True) as member:
                member.write(content)
    return whole.getvalue()
