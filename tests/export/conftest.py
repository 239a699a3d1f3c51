import pytest


@pytest.fixture
def to(project):
    return project.home / "export"


@pytest.fixture
def export(project, to):
    def run(form, *options):
        return project.json("export", "set", "--format", form, "--to", to, *options)

    return run


@pytest.fixture
def refusal(project, to):
    def run(form, *options):
        return project.run("export", "set", "--format", form, "--to", to, *options, status=1).stderr

    return run


@pytest.fixture
def load_dataset(project, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    return lambda folder: datasets.load_dataset(str(folder), cache_dir=str(project.home / "cache"))


@pytest.fixture
def lhotse():
    return pytest.importorskip("lhotse", reason="it needs PyTorch: pip install '.[lhotse]'")
