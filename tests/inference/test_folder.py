import json
import shutil

import pytest

from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.tensors import read_tensors, write_tensors
from t2t.inference.loading import load_engine
from t2t.inference.pytorch.loading import load_model


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "vocabulary.json"])
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 99}, "format_version 99, newer"), ({"hidden_size": 9}, "do not belong")]
)
def test_a_configuration_that_does_not_fit_is_refused(folder, change, message):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_model(folder)


@pytest.mark.parametrize("fault", ["missing", "unknown", "misshaped"])
def test_the_runtime_names_a_tensor_that_it_cannot_place(trained, tmp_path, fault):
    folder = shutil.copytree(trained, tmp_path / "model")
    tensors = {name: tensor.clone() for name, tensor in read_tensors(folder / "model.safetensors").tensors.items()}
    weight = tensors.pop("mix.weight")
    tensors |= {
        "missing": {},
        "unknown": {"mix.weight": weight, "mix.weight_of_a_subclass": weight.clone()},
        "misshaped": {"mix.weight": weight.T.contiguous()},
    }[fault]
    write_tensors(folder / "model.safetensors", tensors)
    with pytest.raises(InputError, match=r"do not belong to one model.*mix\.weight"):
        load_engine(folder, Hardware(device="cpu"))
