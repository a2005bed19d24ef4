"""A comment in a JSON file is named as the cause, unless the file reads as YAML."""

import json

import pytest

from roost.domain.errors import InputError
from roost.kube.files.reader import read_files
from tests.support.manifests import node

ONE, TWO = (json.dumps(node(name)) for name in "ab")
LIST = f'{{"kind":"List","items":[\n{ONE},\n{TWO}\n]}}\n'


def names(folder, text):
    (folder / "f.json").write_text(text)
    found = []
    read_files([str(folder / "f.json")], lambda _, new: found.extend(f.name for _, f in new))
    return found


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"// prod\n{LIST}", 1),
        (f"\n/* prod,\n before the upgrade */\n{LIST}", 2),
        (f"# prod\n{ONE}\n{TWO}", 1),
        (LIST.replace(",\n", ",\n  # the new one\n"), 3),
        (LIST.replace(",\n", ", // the old one\n"), 2),
        (f"{LIST}# end", 5),
        (f"{{\n// prod\n{LIST[1:]}", 2),
        (f"[\n// prod\n{ONE}]", 2),
    ],
    ids=lambda value: "" if isinstance(value, str) else None,
)
def test_the_comment_and_its_line_are_named(tmp_path, text, line):
    with pytest.raises(InputError, match=f"line {line}: JSON cannot hold a comment"):
        names(tmp_path, text)


def test_one_document_under_a_hash_is_yaml(tmp_path):
    assert names(tmp_path, f"# prod\n{LIST}") == ["a", "b"]
