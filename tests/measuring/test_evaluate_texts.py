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
        "text,category,label\nhigh low,1,0\nlow high,0,1\nhigh é,0,1\n",
        "text,label\nhigh low,0.0\nlow high,1.000e+00\nhigh é,1.0\n",
        "sep=;\r\ntext;label\r\nhigh, low;0\r\nlow, high;1\r\nhigh é;1\r\n",
        "Reviews of May\n\ntext,label\nhigh low,0\nlow high,1\nhigh é,1\n",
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
        ('label,text\n0,high\n1,"low high\n0,high low\n', "utf-8", "line 3 has a stray quote"),
        ('sep=,\nlabel,text\n1,"low\n0,"high, low"\n', "utf-8", "line 3 has a stray quote"),
        ("text,label\n0,high\n1,low\n", "utf-8", "'high' on line 2 .*in 'label'"),
        ("text,label\n,0\n,1\n", "utf-8", "'text' is empty"),
        ("text,label,Label\nhigh,0,1\n", "utf-8", "several columns"),
        ("text,label\né,0\n", "cp1252", "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(tmp_path, content, encoding, words):
    with pytest.raises(lm.FileError, match=words):
        evaluated(tmp_path, content, encoding)


def test_the_report_names_its_columns_and_has_no_top_five_of_two(tmp_path):
    report = evaluated(tmp_path, "body,Text,category,Label\nlow high,high low,1,0\n")
    assert (report.accuracy, report.top5_accuracy) == (1, None)
    assert report.to_dict()["columns"] == ["Text", "Label"]
    assert "by 'Text' and 'Label'" in str(report) and "top five" not in str(report)


def test_no_search_is_advised_where_none_can_run(tmp_path):
    report = evaluated(tmp_path, "text,label\n" + "high low,0\nhigh low,1\n" * 5)
    assert "nearly every input" in report.notes[0] and "--search" not in report.notes[0]


def test_a_real_model_scores_as_it_runs(corpus, tmp_path):
    model = corpus / "tflite/sentiment_regex_tokenizer_metadata.tflite"
    texts = ["What a waste of my time.", "The best film ever, a great joy", "bad", "wonderful"]
    (tmp_path / "a.tsv").write_text("".join(f"{text}\tpositive\n" for text in texts))
    are_positive = [lm.Task(model).run(text).classes[0].label == "Positive" for text in texts]
    assert 0 < lm.evaluate(model, tmp_path / "a.tsv").accuracy == np.mean(are_positive) < 1
