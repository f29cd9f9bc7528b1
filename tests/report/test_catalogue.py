"""Every text has its translation, and notes keep their parts through files and pickles."""

import ast
import json
import pickle
import re
from pathlib import Path

import pytest

import fitline
from fitline.language import LANGUAGES, Message, in_language, parts_of, translated
from fitline.language.catalogue import catalogue
from fitline.language.message import Placeholder, parsed

SALES = """Sales of 2024,,,,
id,day,price,city,sold
""" + "".join(
    f"{k},2024-01-{k:02},{f'${k % 7 + 1}' if k % 5 else ''},{'AB'[k % 3 > 0]},{k * k % 11}\n"
    for k in range(1, 29)
)


def templates():
    """Return the first argument of every call of Message in the package."""
    found = []
    for path in sorted(Path(fitline.__file__).parent.rglob("*.py")):
        if "Message(" not in (source := path.read_text(encoding="utf-8")):
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Message":
                assert isinstance(node.args[0], ast.Constant), f"{path}:{node.lineno} is no literal"
                found.append(node.args[0].value)
    return list(dict.fromkeys(found))


def placeholders(template):
    return sorted(part.name for part in parsed(template) if isinstance(part, Placeholder))


@pytest.mark.parametrize("language", [name for name in LANGUAGES if name != "en"])
def test_the_catalogue_has_every_template_and_no_other(language):
    texts = catalogue(language)
    assert set(templates()) ^ set(texts) == set()
    for english, translation in texts.items():
        assert placeholders(translation) == placeholders(english), english
        assert len(set(placeholders(english))) == len(placeholders(english)), english


@pytest.fixture
def model(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    return fitline.fit(tmp_path / "sales.csv", target="sold", test_size=0.2)


def in_chinese(notes):
    with in_language("zh"):
        return [translated(note) for note in notes]


def test_notes_are_english_to_programs_and_chinese_to_readers(model):
    assert "Left out 5 of 28 rows for missing values: 'price' in 5." in model.notes
    assert {type(note) for note in model.summary.to_dict()["notes"]} == {str}
    assert len(model.notes) >= 6
    for fact in in_chinese(parts_of(note).fact for note in model.notes):
        assert not re.search("[A-Za-z]", re.sub("'[^']*'", "", fact)), fact


def test_notes_keep_their_parts_in_a_file_and_a_pickle(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert any(parts_of(note).caveat for note in model.notes)
    for copy in fitline.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert list(map(parts_of, copy.notes)) == list(map(parts_of, model.notes))
        assert in_chinese(copy.notes) == in_chinese(model.notes)


def test_the_plain_notes_of_an_old_file_are_shown_as_they_are():
    path = Path(__file__).parent.parent / "storage" / "saved" / "linear-1.json"
    notes = json.loads(path.read_text())["model"]["summary"]["notes"]
    assert notes
    assert in_chinese(fitline.load(path).notes) == notes


@pytest.mark.parametrize(
    "note", [{"template": "{a}{a}", "fields": {"a": "x"}}, {"template": "{a}", "fields": {}}, 3]
)
def test_a_damaged_note_is_refused(model, tmp_path, note):
    model.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["model"]["summary"]["notes"] = [note]
    path.write_text(json.dumps(content))
    with pytest.raises(fitline.InputError, match="damaged"):
        fitline.load(path)


def test_braces_in_a_value_stay_text():
    assert in_chinese([Message("Column {name!r} is left out: it is empty.", name="{name}")]) == [
        "列 '{name}' 是空的，未使用。"
    ]
