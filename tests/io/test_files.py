import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from svd_regularizer import Corpus, read_items, read_ratings, read_users
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.io.batch_format import encode_batches
from svd_regularizer.io.output import write_csv
from tests.strategies import cells


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(name, content):
        content = content.encode() if isinstance(content, str) else content
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return folder / name

    return write


EXPECTED = [["007", "NA", True], ["7", "b", False]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "user_id,item_id,rating\n007,NA,4.5\n7,b,2"),
        ("r.csv.gz", "\ufeffuserId,movieId,Rating\r\n007,NA,4.5\r\n\r\n7,b,2\r\n,,\r\n"),
        ("r.csv", "sep=;\nMy ratings, by user\n\nUser ID;Item ID;Stars;\n007;NA;4,5;\n7;b;2;\n"),
        ("r.tsv", "item\tuser\tliked\nNA\t007\tYes\nb\t7\tthumbs down\n"),
        ("r.txt", ',user_id, item_id ,rating\n0, "007", NA ,like\n1,7,b,DISLIKE\n'),
        ("r.csv", "user,item,rating,date\n007,NA,1,2/1/2024\n007,NA,5,13/1/2024\n7,b,1,9/1/2024"),
        ("r.jsonl", '{"user":"007","item":"NA","like":true}\n\n{"user":7,"item":"b","like":false}'),
    ],
)
def test_ratings_as_people_save_them(write, name, content):
    parsed = parse_ratings(read_ratings(write(name, content)), like_from=4)
    assert parsed[["user_id", "item_id", "rating"]].to_numpy().tolist() == EXPECTED


def test_parquet_ids_match_csv_ids(write):
    stored = pd.DataFrame({"ID": [7.0, 8.0], "age": [30, 40]}).to_parquet()
    for name in ("u.parquet", "u.parquet.gz"):
        assert read_users(write(name, stored))["user_id"].tolist() == ["7", "8"]


def test_columns_can_be_named(write):
    path = write("i.csv", "ISBN,text,Blurb\n1,no,comet\n")
    items = read_items(path, {"item_id": "isbn", "text": "blurb"})
    assert items.to_dict("list") == {"item_id": ["1"], "text": ["comet"]}
    with pytest.raises(ValueError, match="no column 'blurp'"):
        read_items(path, {"item_id": "isbn", "text": "blurp"})
    with pytest.raises(ValueError, match="not clear which"):
        read_ratings(write("r.csv", "id,user_id,item_id\n1,2,3"), {"item_id": "id"})
    assert "user_id" in read_users(write("u.csv", "id,age\n1,2"), {"item_id": "id"})


def test_a_tsv_need_not_quote(write):
    assert read_items(write("i.tsv", 'id\ttext\n1\t"Heat" too'))["text"].tolist() == ['"Heat" too']


words = (
    st.text(st.sampled_from('aж0 ,;|\t"\n='), min_size=1, max_size=8).map(str.strip).filter(bool)
)


@given(st.lists(st.tuples(words, words), min_size=1, max_size=4), st.sampled_from(",;\t|j"))
def test_any_text_survives_a_table_file(write, rows, separator):
    table = pd.DataFrame(rows, columns=["item_id", "text"])
    if separator == "j":
        path = write("i.jsonl", table.to_json(orient="records", lines=True))
    else:
        path = write("i.csv", table.to_csv(sep=separator, index=False))
    lines = [row.split("\n") for row in map("\t".join, rows) if "\n" in row]
    is_ambiguous = any(all(line.count("\t") == 1 for line in row if line) for row in lines)
    assume(separator != "\t" or not is_ambiguous)
    assert read_items(path).to_numpy().tolist() == table.to_numpy().tolist()


@given(st.sampled_from(["i.csv", "i.jsonl", "i.vw", "i.dat", "docword.x.txt"]), st.data())
def test_garbage_is_read_or_refused_but_never_crashes(write, name, data):
    write("vocab.x.txt", "a\nb\n"), write("vocabulary.dat", "a\nb\n")
    pieces = ["id,text", "1", "2", "0:1", "-1", " ", "\n", ",", '"', "|", ":", "{}", "\0", "nan"]
    content = "".join(data.draw(st.lists(st.sampled_from(pieces), max_size=14)))
    try:
        items = read_items(write(name, content))
    except ValueError as error:
        assert name in str(error)
    else:
        assert (
            "item_id" in items
            if isinstance(items, pd.DataFrame)
            else np.isfinite(items.counts.data).all()
        )


@given(st.integers(0, 999), st.sampled_from(["vw", "uci", "lda-c", "batches"]))
def test_bags_of_words_round_trip(write, seed, kind):
    counts = np.random.default_rng(seed).poisson(0.7, (4, 3))
    ids = [str(n + (kind == "uci")) for n in range(4)]
    corpus = Corpus(
        counts, ["кот", "b", "c"], ids, ["@a", "@a", "tag"] if kind != "lda-c" else None
    )
    rows = [[(w, n) for w, n in enumerate(row) if n] for row in counts]
    if kind == "vw":
        tokens = [
            [f"|{corpus.modalities[w]} {corpus.vocabulary[w]}:{n}" for w, n in row] for row in rows
        ]
        path = write(
            "c.vw", "\n".join(" ".join([i, *row]) for i, row in zip(ids, tokens, strict=True))
        )
    elif kind == "uci":
        write("vocab.c.txt", "кот @a\nb @a\nc tag")
        entries = [f"{a + 1} {w + 1} {n}" for a, row in enumerate(rows) for w, n in row]
        path = write("docword.c.txt.gz", "\n".join(["4", "3", str(len(entries)), *entries]))
    elif kind == "lda-c":
        write("c.vocab", "кот\nb\nc\n")
        path = write(
            "c.dat",
            "\n".join(" ".join([str(len(row)), *(f"{w}:{n}" for w, n in row)]) for row in rows),
        )
    else:
        path = write("c.batch", next(encode_batches(corpus, 9))[1]).parent
    read = read_items(path)
    assert read.item_ids.tolist() == ids
    assert cells(read) == cells(corpus)


def test_libraries_are_likes(write):
    assert read_ratings(write("users.dat", "2 5 7\n0\n1 5")).to_numpy().tolist() == [
        ["0", "5"],
        ["0", "7"],
        ["2", "5"],
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.csv", 'user,item,note\n1,2,"a\nb"\n1,3,x,y\n', r"r\.csv, line 4: .* has 4"),
        ("r.csv", 'user,item\n1,2\n"1,3\n1,4\n', r"r\.csv, line 3: a quoted cell"),
        ("r.csv", "Title\nuser,item,rating\n1,2,1\n\n1,3\n", r"missing.*r\.csv, line 5"),
        ("r.csv", "user,item,rating\n1,2,1\n1,3,good", r"'good'.*r\.csv, line 3"),
        ("r.csv", "user,item,grade\n1,2,5\n1,3,1\n2,2,1", "'grade' looks like one"),
        ("r.csv", "user,item,like,date\n1,2,0,1/2/2024\n1,2,1,2/1/2024", "no one clear reading"),
        ("r.csv", "1,2,5\n", r"r\.csv: ratings has no user_id column"),
        ("r.csv", "user,item\n1,1".encode("utf-16-le"), "line 1: .* pass its encoding"),
        ("r.csv", "", "is empty"),
        ("r.json", "[]", "is empty"),
        ("r.csv", "user,item,vote\n1,2,0", "'vote' looks like one"),
        ("r.tsv", 'user\titem\n"1"\t"Run\n2\tx\n3\t12"\n', "line 2: a quoted cell"),
        ("r.tsv", 'user\titem\n"1"\t"a"\n"2"\t"Heat" too\n', "line 3: a quoted cell"),
        ("r.csv", "user,item\n1,2\nEnd of export", r"line 3: .* has 1"),
        ("r.csv", "user,item\n1,2\nTotal,1", r"line 3: this looks like a row of totals"),
        ("r.jsonl", '{"user":1,"item":1}\n{"user":', r"r\.jsonl, line 2"),
        ("r.json", '[\n{"user":1,"item":1},\n{"user":}\n]', r"r\.json, line 3: this is not JSON"),
        ("r.json", '[{"user":1,"item":1},2]', r"r\.json, record 2"),
        ("r.csv", "user,item,rating\n,,stars\n1,2,1", r"missing.*r\.csv, line 2"),
        ("r.parquet", "user,item", "cannot be read as a Parquet file"),
    ],
)
def test_bad_ratings_are_refused_with_their_place(write, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        parse_ratings(read_ratings(write(name, content)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.vw", "a |t x\nb |t x:y", "line 2: 'y' is not a count"),
        ("c.vw", "a |t x\n|t x", "line 2: there is no title"),
        ("c.vw", "a |t x\n\na |t x", r"repeats the id.*line 3"),
        ("c.dat", "1 0:1\n1 9:1", "line 2: the word must be 0 to 1"),
        ("c.dat", "1 0:1\n\n1 1:1", "line 2: a blank line"),
        ("docword.c.txt", "99999999999\n2\n1\n1 1 1", "line 1: the number of documents"),
        ("docword.c.txt", "19000000\n2\n1\n1 1 1", "line 1: 19,000,000 documents are claimed"),
        ("docword.c.txt", "2\n2\n5\n1 1 1", "5 entries are promised"),
    ],
)
def test_bad_bags_are_refused_with_their_place(write, name, content, cause):
    write("vocab.c.txt", "a\nb"), write("c.vocab", "a\nb")
    with pytest.raises(ValueError, match=cause):
        read_items(write(name, content))


@given(st.lists(st.text('=+-@1a \t\r\n,"', min_size=1, max_size=5), min_size=1, max_size=3))
def test_written_text_cannot_run_as_a_formula(texts):
    output = io.StringIO(newline="")
    write_csv(pd.DataFrame({"n": -1.5, "text": texts}), output)
    table = pd.read_csv(io.StringIO(output.getvalue(), newline=""), dtype={"text": str})
    assert table["n"].tolist() == [-1.5] * len(texts)
    for written, text in zip(table["text"], texts, strict=True):
        assert written in (text, f"'{text}")
        assert not written.lstrip().startswith(tuple("=+-@")) or set(written[1:]) == {"1"}


def test_a_word_listed_twice_is_one_word(write):
    write("twice.vocab", "a\nb\na \n")
    assert read_items(write("twice.dat", "2 0:1 2:3")).counts.toarray().tolist() == [[4, 0]]
