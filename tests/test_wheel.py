import zipfile
from pathlib import Path

from hatchling.build import build_wheel

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_presets_the_data_and_the_mark_of_types(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        names = set(wheel.namelist())
    data = [*Path("rljax").rglob("*.yaml"), *Path("rljax").rglob("*.csv"), Path("rljax/py.typed")]
    assert len(data) > 13
    assert {path.as_posix() for path in data} <= names
    assert all(name.startswith("rljax") for name in names)
