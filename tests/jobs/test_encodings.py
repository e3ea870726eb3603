"""Files and web pages give the text that their authors saw, or a refusal."""

import tracemalloc

import pytest

from jobs import text
from jobs.errors import Refusal
from jobs.pipelines import toml
from jobs.sdk import http
from jobs.text import decode_page, encoding_of, read_text

pytestmark = pytest.mark.database("sqlite")

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
WESTERN = [
    *("", "é", "Café", "Boû Arfa", "id,name\n1,Tromsø\n", "id,price\n1,£5\n2,€6\n3,½\n"),
    *("“é” – …", "x={};;[]<>é&&||", "„Spaß“ für Jürgen", "# coding: koi8-r\nTromsø"),
]
OTHER = ["1,😀🎉🚀\n", "id,名前\n1,東京\n", "a,b\n→,±\n≤,§\n©,®\n", "┌─┬─┐\n└─┴─┘\n", "Привет"]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (path := tmp_path / "file.txt").write_bytes(data)
        return path

    return save


@pytest.mark.parametrize(
    ("written", "encoding"),
    [
        *((each, encoding) for each in WESTERN + OTHER for encoding in UNICODE),
        *((each, "cp1252") for each in WESTERN),
        *(("id,name\n1,Tromsø\n", unmarked) for unmarked in ("utf-16-le", "utf-16-be")),
        *(("id,name\n1,Oslo\n", unmarked) for unmarked in ("utf-16-le", "utf-16-be")),
    ],
)
def test_a_file_reads_as_it_was_written(saved, written, encoding):
    assert read_text(saved(written.encode(encoding))) == written


@pytest.mark.parametrize(
    "data",
    [
        "Zürich, ".encode() + "Genève".encode("cp1252"),
        "Zürich, Tromsø".encode()[:-1],
        b"\xef\xbb\xbf" + "Zürich, Genève".encode("cp1252"),
        "Zürich".encode("utf-16")[:-1],
        b"\x89PNG\r\n\x1a\n\x81\x8d\x8f",
    ],
)
def test_a_damaged_file_is_refused_rather_than_garbled(saved, data):
    with pytest.raises(Refusal, match=r"file\.txt is not text, or mixes encodings"):
        read_text(saved(data))


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("padding", range(12))
def test_a_sample_never_ends_inside_a_character(saved, monkeypatch, encoding, padding):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 16)
    written = "a" * padding + "é😀東😀é and more, é😀東"

    assert read_text(saved(written.encode(encoding))) == written


def test_a_late_accent_is_found_without_holding_the_file_in_memory(saved):
    path = saved(b"1,Oslo\n" * 4_000_000 + "2,Tromsø\n".encode("cp1252"))

    tracemalloc.start()
    encoding, peak = encoding_of(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert encoding == "cp1252"
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("name", "row"), [("a.csv", "{},{},Kent\n"), ("a.jsonl", '{{"id": {}, "name": "{}"}}\n')]
)
def test_damage_beyond_the_sample_imports_nothing(scenario, monkeypatch, name, row):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 64)
    good = "".join(row.format(number, "Zürich") for number in range(2000))
    header = "id,name,region\n" if name == "a.csv" else ""
    path = scenario.home / name
    path.write_bytes((header + good).encode() + row.format(2000, "Genève").encode("cp1252"))

    with pytest.raises(Refusal, match="mixes encodings"):
        scenario.import_path(path)
    assert not scenario.apply().jobs.exists()


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_a_pipeline_file_may_be_saved_by_notepad(saved, encoding):
    assert toml.read(saved('label = "Tromsø"\r\n'.encode(encoding))) == {"label": "Tromsø"}


@pytest.mark.parametrize(
    ("written", "encoding", "charset"),
    [
        ("Привет", "cp1251", "windows-1251"),
        ("東京", "shift_jis", "Shift_JIS"),
        ('<meta charset="iso-8859-2">Łódź', "iso8859_2", None),
        ('<meta charset="iso-8859-2">Привет', "koi8_r", "KOI8-R"),
        ("“Tromsø”", "cp1252", "ISO-8859-1"),
        ("Tromsø", "cp1252", "utf-8"),
        ("Tromsø", "cp1252", "nonsense"),
        ("Tromsø", "utf-8", "ISO-8859-1"),
        ("Tromsø", "utf-8-sig", "utf-8"),
        ("Tromsø", "utf-16-le", "utf-16le"),
    ],
)
def test_a_page_reads_as_it_was_written(written, encoding, charset):
    assert decode_page(written.encode(encoding), charset) == written


def test_a_damaged_page_loses_only_the_damaged_character():
    assert decode_page("Zürich, Tromsø".encode()[:-1], "utf-8") == "Zürich, Troms\ufffd"


def test_a_live_page_is_read_in_its_declared_charset(web):
    web.pages["/"] = 200, "Łódź".encode("cp1250"), {"Content-Type": "text/html; charset=cp1250"}

    assert http.visit("The site", f"{web.url}/", timeout=5).html == "Łódź"
