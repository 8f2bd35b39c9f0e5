"""``evaluate`` on a table of texts and labels."""

import numpy as np
import pytest

import litemirror as lm
import text_models

WORDS = ["<PAD>", "<UNKNOWN>", "low", "high"]
TASK = {
    "inputs": [{"vocabulary": WORDS, "pattern": r"[\s,;]+"}],
    "decoder": {"kind": "classes", "labels": ["First", "Second"], "activation": "none"},
}
MODEL = text_models.bare("x", shape=(1, 2))
"""Its scores are the ids of two words, so the class is the place of the word "high"."""


def evaluated(tmp_path, content, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(content.encode(encoding))
    return lm.evaluate(MODEL, tmp_path / "a.csv", TASK)


@pytest.mark.parametrize(
    "content",
    [
        'text,label\nhigh low,first\n"low,\nhigh",second\nhigh é,second\n',
        '\ufeffID;Label;Sentence\r\n1;0;high low\r\n2;1;"low;high"\r\n3;1;high é\r\n\r\n',
        "high low\tFirst\nlow, high\tSecond \nhigh é\tSecond",
        "0,high low\n1,low high\n1,high é\n",
    ],
)
def test_tables_as_they_are_saved(tmp_path, content):
    report = evaluated(tmp_path, content)
    assert (report.count, report.accuracy) == (3, pytest.approx(2 / 3))
    (mistake,) = report.mistakes
    assert (mistake.path, mistake.expected, mistake.predicted) == ("high é", "Second", "First")


@pytest.mark.parametrize(
    ("content", "encoding", "words"),
    [
        ("text,label\nhigh,first\nlow,secnd\n", "utf-8", "'secnd'.*the nearest are 'Second'"),
        ("text,label\nhigh,0\nlow,2\n", "utf-8", "'2'.*matches no label"),
        ("text,label\nhigh,0\nlow,\n", "utf-8", "''.*matches no label"),
        ("v1,v2\n0,high\n0,low\n", "utf-8", "'v1'.*header needs the titles"),
        ("text,label\nhigh,low,0\n", "utf-8", "Put quotes"),
        ("text,label\né,0\n", "cp1252", "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(tmp_path, content, encoding, words):
    with pytest.raises(lm.FileError, match=words):
        evaluated(tmp_path, content, encoding)


def test_a_real_model_scores_as_it_runs(corpus, tmp_path):
    model = corpus / "tflite/sentiment_regex_tokenizer_metadata.tflite"
    texts = ["What a waste of my time.", "The best film ever, a great joy", "bad", "wonderful"]
    (tmp_path / "a.tsv").write_text("".join(f"{text}\tpositive\n" for text in texts))
    are_positive = [lm.Task(model).run(text).classes[0].label == "Positive" for text in texts]
    assert 0 < lm.evaluate(model, tmp_path / "a.tsv").accuracy == np.mean(are_positive) < 1
