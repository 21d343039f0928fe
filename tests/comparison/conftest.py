import pytest

from logdiff.model_files import read_model


@pytest.fixture
def editors(cases):
    return [read_model(cases / f"text-editor/{name}.dot") for name in ("reference", "subject")]
