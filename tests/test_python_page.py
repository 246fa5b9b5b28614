import re
from pathlib import Path


def test_the_python_pages_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert len(list((tmp_path / "street" / "gts").glob("*/*/labels.npz"))) == 11


def test_the_storyboards_pages_examples_run(capsys):
    page = (Path(__file__).parents[1] / "docs" / "storyboards.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("[3.18]\npass")


def test_the_sweeps_pages_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "sweeps.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert printed.count("driver.reaction") == 4 and "error" not in printed


def test_the_search_pages_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "search.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert re.match(r"\d+ distinct failures in 40 runs; .* True\n", capsys.readouterr().out)


def test_the_authoring_pages_example_runs():
    page = (Path(__file__).parents[1] / "docs" / "authoring.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert names["near_miss"].storyboard.meetings[0].miss == 0.8


def test_the_gymnasium_pages_examples_run(capsys):
    page = (Path(__file__).parents[1] / "docs" / "gymnasium.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("fail the ego's front strikes")
