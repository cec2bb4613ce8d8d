"""Tables in the encodings, packings and formats that other programs save."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer import read_items, read_ratings, read_users
from svd_regularizer.io import lines

ITEMS = pd.DataFrame(
    {
        "item_id": ["007", "NA"],
        "text": ["Déjà vu, à Besançon", "Größe “M”"],
    }
)
RUSSIAN = ITEMS.assign(text=["Зимняя дорога", "Старый дом у реки"])
POSITIONS = {"user_id": 1, "item_id": "2", "rating": 3}


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


def rows(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="openpyxl") as writer:
        for name, cells in sheets.items():
            pd.DataFrame(map(pd.Series, cells)).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("table", "encoding"),
    [(ITEMS, "cp1252"), (RUSSIAN, "cp1251"), (RUSSIAN, "utf-16"), (ITEMS, "utf-8-sig")],
)
def test_excels_encodings(write, caplog, table, encoding):
    content = table.to_csv(sep=";", index=False, lineterminator="\r\n").encode(encoding)
    assert rows(read_items(write("i.csv", content))) == rows(table)
    assert (f"read as {encoding}" in caplog.text) == encoding.startswith("cp")


def test_a_few_accents_among_numbers_are_not_cyrillic(write):
    text = "user,item\n" + "1,2\n" * 200 + "José,3\nMüller,4\n"
    ratings = read_ratings(write("r.csv", text.encode("cp1252")))
    assert ratings["user_id"].tail(2).tolist() == ["José", "Müller"]


def test_a_given_encoding_is_obeyed(write):
    path = write("i.csv", RUSSIAN.to_csv(index=False).encode("koi8-r"))
    assert rows(read_items(path, encoding="koi8-r")) == rows(RUSSIAN)
    with pytest.raises(ValueError, match=r"i\.csv, line 2: this is not utf-8"):
        read_items(path, encoding="utf-8")
    with pytest.raises(ValueError, match="got 'klingon'"):
        read_items(path, encoding="klingon")


odd_texts = ["Ã©", "é", "ж", "\0", "\x1b$B", "+AGE-", "~{", "<meta charset=cp1251>", "a", "\x9d"]


@given(st.lists(st.sampled_from(odd_texts), min_size=1, max_size=6).map("".join))
def test_valid_utf8_is_always_utf8(write, text):
    assert rows(read_items(write("i.csv", f"id,text\n1,{text}\n"))) == [["1", text]]


PACKERS = {
    "i.csv.gz": gzip.compress,
    "i.csv.BZ2": bz2.compress,
    "i.csv.xz": lzma.compress,
    "i.zip": lambda content: zipped({"a/": "", "a/i.csv": content, "__MACOSX/a/._i.csv": "x"}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_packed_files_are_read_and_bombs_refused(write, monkeypatch, name):
    packed = PACKERS[name](ITEMS.to_csv(index=False).encode())
    assert rows(read_items(write(name, packed))) == rows(ITEMS)
    with pytest.raises(ValueError, match="cannot be read as"):
        read_items(write(name, packed[:-9]))
    monkeypatch.setattr(lines, "memory_limit", lambda: 4_000_000)
    with pytest.raises(ValueError, match="unpacks to over 1,000,000 bytes"):
        read_items(write(name, PACKERS[name](b"a" * 2_000_000)))


def test_a_zip_holds_one_file_of_any_format(write):
    content = ITEMS.to_json(orient="records", indent=2)
    assert rows(read_items(write("i.zip", zipped({"i.json": content})))) == rows(ITEMS)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_items(write("i.zip", zipped({"a.csv": "", "b.csv": ""})))


def test_a_workbook(write):
    cells = [["My books"], [], ["ID", "Title", "Added"], [7, 1984, pd.Timestamp("2024-01-02")]]
    cells.append(["007", "NA"])
    items = read_items(write("i.xlsx", workbook(notes=[["Read me"]], books=cells)))
    assert items.index.tolist() == [4, 5]
    assert items[["item_id", "Title"]].to_numpy().tolist() == [["7", "1984"], ["007", "NA"]]
    assert pd.Timestamp(items["Added"].iloc[0]) == pd.Timestamp("2024-01-02")
    with pytest.raises(ValueError, match=r"several sheets.*'a', 'b'"):
        read_items(write("i.xlsx", workbook(a=cells, b=cells)))
    path = write("r.xlsx", workbook(a=[[1, "2", 4.5]]))
    assert rows(read_ratings(path, POSITIONS)) == [["1", "2", "4.5"]]


@pytest.mark.parametrize("orient", ["records", "columns"])
def test_json_as_pandas_saves_it(write, orient):
    assert rows(read_items(write("i.json", ITEMS.to_json(orient=orient)))) == rows(ITEMS)


def test_lists_stay_lists_and_long_ids_keep_their_digits(write, tmp_path):
    records = [{"id": 2**60 + 1, "text": ["a b", "c"]}, {"id": None, "text": ["d"]}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "i.parquet")
    for path in write("i.json", json.dumps(records)), tmp_path / "i.parquet":
        items = read_items(path)
        assert rows(items[["item_id"]]) == [[str(2**60 + 1)], [None]]
        assert list(map(list, items["text"])) == [["a b", "c"], ["d"]]


def test_a_folder_of_parquet_parts(tmp_path):
    ITEMS.to_parquet(tmp_path, partition_cols=["item_id"])
    (tmp_path / "_SUCCESS").touch()
    assert rows(read_items(tmp_path)[["item_id", "text"]]) == rows(ITEMS)


@pytest.mark.parametrize("separator", [",", "\t", ";", "|", " ", "   ", "::"])
def test_no_header(write, separator):
    path = write("r.dat", "07 21 3 900\n8 22 5 901\n".replace(" ", separator))
    ratings = read_ratings(path, POSITIONS)
    assert ratings.columns.tolist() == ["user_id", "item_id", "rating", "4"]
    assert rows(ratings) == [["07", "21", "3", "900"], ["8", "22", "5", "901"]]
    with pytest.raises(ValueError, match=r"no header.*user_id=1"):
        read_ratings(path)
    for position in 0, 5:
        with pytest.raises(ValueError, match=f"no column '{position}'"):
            read_ratings(path, POSITIONS | {"item_id": position})


def test_double_colons_beside_other_separators(write):
    path = write("i.dat", '1::"Up", Again::A|B|C\n2::Item: Two::A|B|C\n')
    items = read_items(path, {"item_id": 1, "text": 2})
    assert items["text"].tolist() == ['"Up", Again', "Item: Two"]


def test_a_row_is_not_taken_for_a_header(write):
    users = read_users(write("u.csv", "1,NY\n2,ID\n3,TX"), {"user_id": 1})
    assert users["user_id"].tolist() == ["1", "2", "3"]


def test_a_header_is_never_read_as_a_row(write):
    assert rows(read_users(write("u.csv", "age,id\n30,a"), POSITIONS)) == [["30", "a"]]
    with pytest.raises(ValueError, match="line 1: this looks like a header"):
        read_ratings(write("r.csv", "who,what,mark\na,b,1"), POSITIONS)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_savetxt(tmp_path, delimiter):
    header = delimiter.join(["user", "item"])
    np.savetxt(tmp_path / "r.txt", [[1, 2], [30, 40]], "%4d", delimiter, header=header)
    assert rows(read_ratings(tmp_path / "r.txt")) == [["1", "2"], ["30", "40"]]


@pytest.mark.parametrize("nothing", [None, ""])
def test_a_column_can_be_dropped(write, nothing):
    path = write("r.csv", "user,item,My Score,rating\n1,2,3,4")
    columns = {"my_score": nothing, "rating": nothing, "of another file": nothing}
    assert read_ratings(path, columns).columns.tolist() == ["user_id", "item_id"]


def test_data_with_no_name_is_kept_unless_it_is_a_row_index(write):
    ratings = read_ratings(write("r.csv", ",user,item,,\n0,1,2,5,"))
    assert ratings.columns.tolist() == ["user_id", "item_id", "column 4"]


@given(st.lists(st.tuples(*[st.sampled_from(['"a', 'b"', "c", 'd"e'])] * 2), min_size=1))
def test_stray_quotes_in_a_tsv_swallow_no_rows(write, texts):
    body = "".join(f"{n}\t{title}\t{text}\n" for n, (title, text) in enumerate(texts))
    items = read_items(write("i.tsv", f"id\ttitle\ttext\n{body}"))
    assert items["item_id"].tolist() == [str(n) for n in range(len(texts))]


cell = st.text('a0 ,;"\n\0', max_size=5).map(lambda text: f"x{text}x")


@given(
    st.lists(st.lists(cell, min_size=2, max_size=3) | st.just([]), max_size=6),
    st.sampled_from(",;| "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_short_and_blank_rows_keep_their_cells_and_lines(write, table, separator, quoting, end):
    text, expected = io.StringIO(), {}
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
    writer.writerow(["id", "title", "text"])
    for row in table:
        if row:
            expected[text.getvalue().count("\n") + 1] = [*row, None][:3]
        writer.writerow(row)
    items = read_items(write("i.csv", text.getvalue()))
    assert dict(zip(items.index, rows(items), strict=True)) == expected


def test_a_long_text_may_come_first(write):
    text = "word, " * 500_000 + "end"
    path = write("i.csv", f'1,"{text}",a\n2,b,c\n')
    assert read_items(path, {"item_id": 1, "text": 2})["text"].tolist() == [text, "b"]


@pytest.fixture(scope="module")
def whole_files():
    text = ITEMS.to_csv(index=False).encode()
    return {name: pack(text) for name, pack in PACKERS.items()} | {
        "i.csv": text,
        "i.json": ITEMS.to_json(orient="records").encode(),
        "i.parquet": ITEMS.to_parquet(),
        "i.xlsx": workbook(a=[["id"], [1]]),
    }


@given(st.data())
def test_a_damaged_file_is_read_or_refused_by_name(write, whole_files, data):
    name = data.draw(st.sampled_from(list(whole_files)))
    content = bytearray(whole_files[name])
    start = data.draw(st.integers(0, len(content)))
    content[start : start + data.draw(st.integers(0, 9))] = data.draw(st.binary(max_size=4))
    try:
        read_items(write(name, bytes(content)))
    except ValueError as error:
        assert name in str(error)


@pytest.mark.parametrize("name", ["i[1].csv", "i*.parquet", "a::b.json"])
def test_a_name_is_never_a_pattern(tmp_path, name):
    save = getattr(pd.DataFrame, "to_" + name.rpartition(".")[2])
    save(RUSSIAN, tmp_path / f"i1.{name.rpartition('.')[2]}")
    with (tmp_path / name).open("wb") as file:
        save(ITEMS, file)
    assert rows(read_items(tmp_path / name)) == rows(ITEMS)


@pytest.mark.parametrize("content", ["User ID\n7\n", "User\nid,age\n7,30\n", "id age\n7 30\n"])
def test_a_header_is_told_from_a_title_and_spaces_from_separators(write, content):
    assert read_users(write("u.txt", content))["user_id"].tolist() == ["7"]
