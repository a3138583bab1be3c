import json
import shutil

import pytest

from t2t.errors import InputError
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
    ("change", "message"), [({"format_version": 2}, "format_version 2, newer"), ({"hidden_size": 9}, "do not belong")]
)
def test_a_configuration_that_does_not_fit_is_refused(folder, change, message):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_model(folder)
