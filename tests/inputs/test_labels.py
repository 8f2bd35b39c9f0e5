"""Label files as people save them."""

import json
import random

import pytest

import litemirror as lm
from litemirror.inputs.files.labels import MAX_LABEL_BYTES, labels_for_classes, read_labels

ANIMALS = ("cat", "dog", "tench, Tinca tinca")
FORMS = [
    ("a.txt", "cat\ndog\ntench, Tinca tinca\n\n"),
    ("a.txt", "\ufeffcat \r\ndog\r\ntench, Tinca tinca"),
    ("a.txt", "2 tench, Tinca tinca\n0 cat\n\n1  dog"),
    ("a.txt", "0: cat\n1:dog\n2\ttench, Tinca tinca"),
    ("a.txt", "0. cat\n1) dog\n002,tench, Tinca tinca"),
    ("a.txt", "dog 1\ntench, Tinca tinca\t2\ncat: 0"),
    ("a.csv", ',label\n1,dog\n0,cat\n2,"tench, Tinca tinca"'),
    ("a.txt", ',label\n1,dog\n0,cat\n2,"tench, Tinca tinca"'),
    ("a.json", json.dumps(ANIMALS, indent=2)),
    ("a.txt", json.dumps(ANIMALS)),
    ("a.JSON", '{"2": "tench, Tinca tinca", "0": "cat", "1": "dog"}'),
    ("a.json", '{"dog": 1, "cat": 0, "tench, Tinca tinca": 2}'),
    ("a.json", '{"0": ["n1", "cat"], "1": ["n2", "dog"], "2": ["n3", "tench, Tinca tinca"]}'),
    ("config.json", json.dumps({"hidden_size": 8, "id2label": dict(enumerate(ANIMALS))})),
    ("a.csv", 'index,mid,display_name\n0,/m/1,cat\n1,/m/2,dog\n2,/m/3,"tench, Tinca tinca"'),
    ("a.csv", "Name;Class ID\r\ndog;1\r\ncat;0\r\n;\r\ntench, Tinca tinca;2"),
    ("a.txt", "id\tlabel\n0\tcat\n1\tdog\n2\ttench, Tinca tinca"),
    ("a.csv", 'label,name\n1,dog\n0,cat\n2,"tench, Tinca tinca"'),
    ("a.csv", 'name,photos\ncat,2\ndog,0\n"tench, Tinca tinca",1'),
    ("a.csv", 'id,name\nn1,cat\nn2,dog\nn3,"tench, Tinca tinca"'),
    ("a.csv", "sep=;\nMy classes;\nid;name\n0;cat\n1;dog\n2;tench, Tinca tinca"),
    ("a.csv", 'label\ncat\ndog\n"tench, Tinca tinca"'),
    ("a.csv", '1,dog\n0,cat\n2,"tench, Tinca tinca"'),
]


@pytest.fixture
def read(tmp_path):
    def read(text, name="labels.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_labels(tmp_path / name)

    return read


@pytest.mark.parametrize(("name", "text"), FORMS)
def test_every_form_gives_the_same_labels(read, name, text):
    assert read(text, name) == ANIMALS


def test_numbers_are_indices_when_sorted_as_text_or_with_gaps(read):
    names = [f"class {chr(97 + index)}" for index in range(12)]
    assert read("\n".join(sorted(f"{at} {name}" for at, name in enumerate(names)))) == tuple(names)
    assert read("0 cat\n3 dog") == ("cat", "", "", "dog")


@pytest.mark.parametrize(
    "lines",
    [
        list("0123456789"),
        list("9876543210"),
        ["coin", "10 dollar bill", "50 cent piece"],
        ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"],
        ["0-9", "10-19", "20+"],
        ["[noise]", "", "{music}"],
        ["label", "name"],
    ],
)
def test_labels_that_only_look_like_something_else(read, lines):
    assert read("\n".join(lines)) == tuple(lines)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "\n\n", "there are none"),
        ("a.txt", "cat\ndog".encode("utf-16"), "UTF-8"),
        ("a.txt", "0 cat\n1 dog\n1 bird", "both 'dog' and 'bird' have index 1"),
        ("a.txt", "0 cat\n1 dog\nbird\n3 fish", "line 3, 'bird', does not begin with an index"),
        ("a.txt", "0 cat\n99999999999 dog", "the index 99999999999 is not from 0"),
        ("a.json", '["cat", "dog"', "line 1 column 14"),
        ("a.json", '[{"id": 1}]', "is not a label"),
        ("a.json", '{"cat": "dog"}', "neither a list"),
        ("a.json", '{"cat": -1}', "the index -1"),
        pytest.param("a.json", "[" * 100_000, "a.json", id="deep"),
        ("a.csv", "red,green\ncat,dog", "no column is titled"),
        ("a.csv", "id,name\n0,tench, Tinca tinca", "line 2 has 3 cell"),
        ("a.csv", "id,index,name\n1,0,cat\n2,1,dog", "could be the class index"),
        ("a.csv", "id,name\n0,cat\n,dog", "'' in the column 'id'"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_the_cause(read, name, text, cause):
    with pytest.raises(lm.FileError, match=cause) as caught:
        read(text, name)
    assert name in str(caught.value)


def test_a_missing_or_huge_file_is_refused(read, tmp_path):
    with pytest.raises(lm.FileError, match=r"missing\.txt.*No such file"):
        read_labels(tmp_path / "missing.txt")
    with pytest.raises(lm.FileError, match="the limit"):
        read(b"x" * (MAX_LABEL_BYTES + 1))


@pytest.mark.parametrize(
    ("text", "count", "detector", "expected", "word"),
    [
        ("a\nb", 2, False, ("a", "b"), None),
        ("???\nb", None, True, ("???", "b"), None),
        ("???\nb", 2, True, ("???", "b"), None),
        ("???\na\n???\nb", 3, True, ("a", "???", "b"), "skipped the first label, '???'"),
        ("__Background__\na", 1, True, ("a",), "skipped the first label"),
        ("0 a\n2 b", 4, False, ("a", "", "b", ""), None),
        ("2 b\n1 a", 2, False, ("a", "b"), "numbered from 1"),
        ("1 a\n3 b", 3, True, ("a", "", "b"), "numbered from 1"),
        ("1 a\n2 b", 4, True, ("", "a", "b", ""), "if they count from 1"),
        ("10 dollars\n50 cents", 2, False, ("10 dollars", "50 cents"), "part of the labels"),
    ],
)
def test_fitting_says_what_it_assumed(read, text, count, detector, expected, word):
    labels, assumed = labels_for_classes(read(text), count, skips_background=detector)
    assert labels == expected
    assert word in assumed if word else assumed is None


@pytest.mark.parametrize(
    ("text", "detector", "count"),
    [("background\na\nb", False, 3), ("a\nb\nc", True, 3), ("a", True, 1), ("0 a\n1 b\n7 c", 1, 8)],
)
def test_a_list_of_the_wrong_length_gives_both_counts(read, text, detector, count):
    with pytest.raises(lm.InvalidOptionError, match=f"{count} labels, but the output has 2 class"):
        labels_for_classes(read(text), 2, skips_background=detector)


def test_damaged_files_give_labels_or_our_error(read):
    chance, accepted = random.Random(0), 0
    for name, text in FORMS * 60:
        data = bytearray(text.encode())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data) + 1)
            insert = chance.choices(b'019 \n\r\t,;:"[]{}-.\0\xb2a', k=chance.randint(0, 2))
            data[at : at + chance.randint(0, 6)] = insert
        try:
            labels = read(bytes(data), name)
        except lm.FileError:
            continue
        assert all(type(label) is str for label in labels)
        accepted += 1
    assert accepted > 100


@pytest.mark.parametrize("labels", [("Class 1", "Class 0"), ("Boeing 737", "Airbus 320")])
def test_last_numbers_that_are_no_indices_stay_in_the_labels(read, labels):
    assert read("\n".join(labels)) == labels
