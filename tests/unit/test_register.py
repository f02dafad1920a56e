import csv
import io
import json
import os
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgetwatch.register import RegisterError, Row, read_register
from forgetwatch.register.columns import COLUMNS
from forgetwatch.rules.dates import DateOrder

DATA = Path(__file__).parents[1] / "data"
TABLE = list(csv.reader((DATA / "register.csv").read_text("utf-8").splitlines()))
HEADER = ",".join(COLUMNS)


def day(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


def read(path, **options):
    return read_register(path, **{"zone": UTC, "order": None, "now": day(2027, 1, 2)} | options)


def read_text(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "register")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read(path, **options))


def problems(content, **options):
    with pytest.raises(RegisterError) as refusal:
        read_text(content, **options)
    return refusal.value.problems


def values(rows):
    return [row[1:] for row in rows]


def written(table=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


def test_the_samples():
    rows = list(read(DATA / "register.csv"))
    assert len(rows) == 6
    assert rows[2][2:] == ("飲食偏好", day(2026, 12, 1), day(2026, 12, 5), "客服單 2207")
    assert rows[3][2:] == (None, day(2026, 12, 24, 10), None, None)
    assert rows[5] == Row(7, "0042", "gym schedule", day(2026, 12, 30), day(2026, 12, 31), None)
    assert values(read(DATA / "register.jsonl")) == values(rows)


FORMS = {
    "bom": "\ufeff" + written(),
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "pipes": written(delimiter="|"),
    "sep line": "sep=:\r\n" + written(delimiter=":"),
    "cr": written(lineterminator="\r"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "header style": written(
        [["Memory ID", " TOPIC ", "forgotten-at", "erasureRequestedAt", "Reference"], *TABLE[1:]]
    ),
    "column order": written([row[::-1] for row in TABLE]),
    "extra columns": written(
        [["", *TABLE[0], "forgotten_by", ""], *(["1", *row, "two\nlines", ""] for row in TABLE[1:])]
    ),
    "blank rows": written([line for row in TABLE for line in ([], row, [" "] * 5, [""] * 9)]),
    "title rows": '刪除紀錄; 2026,,,,\n"Exported by, Ann\n\n' + written(),
    "repeated header": written() + "\ufeff" + written(),
    "padded cells": written([[f" {cell}\xa0" for cell in row] for row in TABLE]),
    "padded quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "short rows": "\n".join(line.replace(",,,", "") for line in written().splitlines()),
    "no-break space": written().replace("coffee order", "coffee\xa0order"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_alike(form):
    assert values(read_text(FORMS[form])) == values(read(DATA / "register.csv"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",secret", "memory_id is empty"),
        ("m" * 201 + ",secret", "limit is 200"),
        ("m," + "secret" * 14, "limit is 80"),
        ("m,secret,,2026-01-01," + "r" * 201, "limit is 200"),
        ("m,secret\x1b[0m", "control character"),
        ('m,"secret\nplan"', "line break"),
        ("m\u200b,secret", "invisible"),
        ("m,????", "question marks"),
        ("1.23E+15,secret", "rounded by a spreadsheet"),
        ("#N/A,secret", "formula"),
        ("Total,12", "a total"),
        ("m,secret,2027-01-03", "forgotten_at is in the future"),
        ("m,secret,,01/02/2026", "erasure_requested_at: 01/02/2026 is ambiguous"),
        ("m,my,secret", "forgotten_at: not a date"),
        ("m,secret,,,PRIV-1", "needs an erasure_requested_at"),
        ("m,secret,,,,", "more cells than the header"),
        ("Exported on Monday", "too few cells"),
        ('m,"secret\nn,topic', "unclosed"),
        ('m,"secret" plan', "stray"),
        ("first,secret", "the same memory_id as line 2"),
        ("topic,memory_id", "a second header"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named_by_line_and_its_topic_is_not_quoted(row, cause):
    [problem] = problems(f"{HEADER}\nfirst,plant\n{row}\n")
    assert problem.startswith("line 3: ")
    assert cause in problem
    assert "secret" not in problem


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"memory_id": "m", "topic": "secret"', "not valid JSON"),
        ('{"memory_id": "m"} {"memory_id": "n"}', "one JSON object"),
        ('["m", "secret"]', "one JSON object"),
        ('{"topic": "secret"}', "memory_id is empty"),
        ('{"memory_id": 1.23e15}', "memory_id must be a JSON string"),
        ('{"memory_id": "m", "topic": ["secret"]}', "topic must be a JSON string"),
        ('{"memory_id": "m", "memory_id": "n"}', "twice"),
        ('{"memory_id": "m", "forgoten_at": "2026-01-01"}', "looks like forgotten_at"),
        ('{"memory_id": "m", "forgotten_at": 1767225600}', "bare number"),
        ('{"memory_id": "m", "topic": "secret\\ud800"}', "control character"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_json_line(line, cause):
    [problem] = problems(f'{{"memory_id": "first"}}\n\n{line}\n')
    assert problem.startswith("line 3: ")
    assert cause in problem
    assert "secret" not in problem


def test_a_numeric_json_id_stays_exact():
    assert read_text('{"Memory ID": 12345678901234567891}')[0].memory_id == "12345678901234567891"


@pytest.mark.parametrize(
    "name", ["forgoten_at", "Date forgotten", "deleted_at", "erasure requested", "refrence", "Ref."]
)
def test_a_near_miss_column_is_not_dropped(name):
    [problem] = problems(f"memory_id,topic,{name}\nm,plant,x\n")
    assert problem.startswith(f"line 1: {name!r} looks like ")


def test_unrelated_columns_are_ignored():
    names = "created_at,forgotten_by,erasure_confirmed_at,notes,user_id"
    assert read_text(f"memory_id,topic,{names}\nm,plant,1,2,3,4,5\n") == [
        Row(2, "m", "plant", None, None, None)
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("id,topic\nm,plant\n", "no header"),
        ("memory_id,subject\nm,plant\n", "no topic column"),
        ("memory_id,topic,Topic\nm,plant,tree\n", "twice"),
        ("memory_id,topic,\nm,plant, tree\n", "more cells"),
        ('[{"memory_id": "m"}]', "JSON array"),
    ],
)
def test_a_file_of_the_wrong_shape(content, cause):
    [problem] = problems(content)
    assert cause in problem


@pytest.mark.parametrize("encoding", ["cp950", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding):
    content = "memory_id,topic\nm,plant\nn,飲食偏好\n".encode(encoding)
    assert "--encoding" in problems(content)[0]
    assert read_text(content, encoding=encoding)[1].topic == "飲食偏好"


def test_an_undecodable_byte_is_named_by_line():
    rows = "".join(f"m{number},plant\n" for number in range(2000))
    [problem] = problems(f"memory_id,topic\n{rows}n,café\n".encode("cp1252"))
    assert problem.startswith("line 2002: the file is not utf-8 text")


def test_what_cannot_be_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "missing", tmp_path / "pipe", tmp_path):
        with pytest.raises(RegisterError, match="cannot read"):
            list(read(path))
    assert "not a known text encoding" in problems(HEADER, encoding="klingon")[0]


def test_the_date_order_is_used():
    [row] = read_text(f"{HEADER}\nm,plant,01/02/2026", order=DateOrder.dmy)
    assert row.forgotten_at == day(2026, 2, 1)


def test_a_duplicate_with_the_same_values_is_skipped():
    assert len(read_text(f"{HEADER}\nm,plant,2026-01-02\nm, plant ,2 Jan 2026\n")) == 1


def test_good_rows_come_before_the_error_and_problems_are_capped(tmp_path):
    path = tmp_path / "register.csv"
    path.write_text(f"{HEADER}\n" + ",plant\n" * 60 + "m,plant\n")
    rows = read(path)
    assert next(rows).line == 62
    with pytest.raises(RegisterError) as refusal:
        next(rows)
    assert refusal.value.problems[49:] == ["line 51: memory_id is empty", "and 10 more"]


def test_progress_rises_to_the_size():
    content = f"{HEADER}\n" + "".join(f"m{number},plant\n" for number in range(25_000))
    calls = []
    read_text(content, progress=calls.append)
    assert len(calls) > 1
    assert calls == sorted(calls)
    assert calls[-1] == len(content)


cells = st.text("ab ,;|\"'\\{飲é", min_size=1, max_size=20).map(str.strip).filter(bool)


@given(st.dictionaries(cells, cells), st.sampled_from(",;\t|"))
def test_written_rows_read_back(topics, delimiter):
    expected = [(memory_id, topic, None, None, None) for memory_id, topic in topics.items()]
    table = [COLUMNS[:2], *topics.items()]
    assert values(read_text(written(table, delimiter=delimiter))) == expected
    if topics:
        lines = (json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in expected)
        assert values(read_text("\n".join(lines))) == expected


@given(
    st.sampled_from([b"", f"{HEADER}\n".encode(), b'{"memory_id": "m"}\n']),
    st.binary() | st.text('a,;" \r\n\0{}:[]1').map(str.encode),
)
def test_any_file_is_read_or_refused(start, rest):
    with suppress(RegisterError):
        read_text(start + rest)
