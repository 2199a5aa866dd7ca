"""The number beside a row is its line in the file, or is not called one."""

import re

import pytest

from read.support import declared, write
from web.marking import marked

BAR = " 10%|#  | 1/10\r100%|###| 10/10\n"


def each(form):
    return "".join(form.format(n=n, acc=0.5 + n / 100, loss=1.5 + n / 100) for n in range(4))


def numbered(connect, results, files):
    write(results, files)
    page = connect().get("/data/rows?metric=acc&where.layer=2")
    assert marked(page) == [0.52]
    heading, number = re.findall(r'class="line">(.*?)<', page.text)
    return heading, int(number)


@pytest.fixture
def results(tmp_path):
    return write(tmp_path / "results", {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", "layer,acc,note\n" + each('{n},{acc},"a\n\nb"\n')),
        ("r.csv", 'layer,acc,"long\r\nnote"\r\n' + each("{n},{acc},a\r\n")),
        ("r.csv", "layer,acc\r\r\n" + each("{n},{acc}\r\r\n")),
        ("r.log", each(BAR + "Layer {n}: acc = {acc}\n")),
        ("r.log", "Start\f\n" + each("Layer {n}: acc = {acc}\n")),
        ("r.txt", "```\n" + each("Layer {n}: acc = {acc}\n") + "```\n"),
        ("r.log", each("Layer {n}\n  acc: {acc}\n")),
    ],
)
def test_a_line_is_the_one_that_holds_the_number(connect, results, name, text):
    line = text[: text.index("0.52")].count("\n") + 1
    assert numbered(connect, results, {name: text}) == ("line", line)


@pytest.mark.parametrize(
    "files",
    [
        {"r.log": each("Layer {n}\n  loss: {loss}\n  acc: {acc}\n")},
        {"r.log": each("Layer {n}: loss = {loss}\nLayer {n}: acc = {acc}\n")},
        {"r.jsonl": '{"seed": 0, "acc_by_layer": [0.5, 0.51, 0.52, 0.53]}\n'},
        declared(
            {"r.txt": each("at {n} got {acc}\nlost {loss}\n")},
            'lines = ["at {layer} got {acc}", "lost {loss}"]',
        ),
    ],
)
def test_a_row_that_is_on_no_one_line_claims_none(connect, results, files):
    assert numbered(connect, results, files) == ("row as read", 3)
