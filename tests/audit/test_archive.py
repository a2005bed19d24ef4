import gzip
from hashlib import sha256

import pytest

from roost.audit import archive

MID_MOVE = "2026-05-28T20:28:58Z"


@pytest.fixture
def exported(site, tmp_path):
    file = tmp_path / "journal.jsonl.gz"
    assert site.roost("journal", "export", file, "--since", MID_MOVE).status == 0
    return file


def test_a_whole_journal_arrives_as_it_left(either, empty, tmp_path):
    file = tmp_path / "all.gz"
    assert either.roost("journal", "export", file).status == 0
    assert empty.roost("journal", "import", file).status == 0
    for command in ["history"], ["why", "shop/db-0"], ["why", "default/bare"], ["replay"]:
        # The verdict says that the copy is retired.
        copy, original = (each.json(*command) | {"verdict": None} for each in (empty, either))
        assert copy == original
    assert either.roost("journal", "import", file, "--cluster", "copy").status == 0
    assert either.json("replay", "--verify")["verified"]


def test_a_range_starts_from_a_snapshot_and_verifies(site, empty, tmp_path):
    file = tmp_path / "range.gz"
    site.roost("journal", "export", file, "--since", MID_MOVE, "--until", "2026-05-28T20:39:01Z")
    assert empty.roost("journal", "import", file).status == 0
    [report] = empty.json("replay", "--verify")["clusters"]
    assert (report["first_at"], report["last_at"]) == (MID_MOVE, "2026-05-28T20:39:01Z")
    assert report["pruned"] and report["rounds_recomputed"]
    moves = [(move["pod"], move["state"]) for move in empty.json("history")["moves"]]
    assert moves == [("web-1", "landed"), ("db-0", "planned")]


def test_neither_a_journal_nor_a_file_is_overwritten(site, exported):
    before = site.json("replay"), exported.read_bytes()
    assert "already has a cluster named 'prod'" in site.roost("journal", "import", exported).err
    assert "exists already" in site.roost("journal", "export", exported).err
    assert (site.json("replay"), exported.read_bytes()) == before


def test_a_failed_export_leaves_no_file(site, tmp_path):
    folder = tmp_path / "out"
    assert "cannot write" in site.roost("journal", "export", folder / "a.gz").err
    folder.mkdir()
    ran = site.roost("journal", "export", folder / "a.gz", "--until", "2020-01-01")
    assert ran.status == 2 and "nothing in that range" in ran.err
    site.sql("DELETE FROM fact_runs WHERE seq > 40")
    assert site.roost("journal", "export", folder / "a.gz").status == 1
    assert not list(folder.iterdir())


def test_a_damaged_file_is_refused_and_changes_nothing(exported, empty):
    packed = exported.read_bytes()
    lines = gzip.decompress(packed).splitlines(keepends=True)

    def repacked(*parts):
        return gzip.compress(b"".join(parts))

    def resealed(*parts):
        return repacked(*parts, b'{"sha256":"%s"}' % sha256(b"".join(parts)).hexdigest().encode())

    for content, cause in [
        (b"", "not a journal"),
        (b"hello", "not gzip"),
        (packed[:-20], "cut off"),
        (repacked(*lines[:-1]), "cut off"),
        (repacked(*lines[:-2], lines[-1]), "checksum"),
        (repacked(*lines, lines[1]), "checksum"),
        (repacked(*lines[:3], *lines[4:]), "checksum"),
        (repacked(*lines).replace(b"\x08", b"\x07", 1), "not gzip"),
        (repacked(*(line.replace(b"web-1", b"web-7") for line in lines)), "checksum"),
        (resealed(*lines[:3], *lines[4:-1]), "is missing or changed"),
        (repacked(lines[0].replace(b'"prod"', b'"test"'), *lines[1:]), "checksum"),
        (repacked(lines[0].replace(b'"state":"e', b'"state":"A'), *lines[1:]), "snapshot"),
        (repacked(lines[0].replace(b"journal/1", b"journal/2"), *lines[1:]), "upgrade roost"),
        (repacked(lines[0], b"\xff\n"), "damaged"),
        (repacked(b'{"x":', b"[" * 100_000), "not a journal"),
    ]:
        exported.write_bytes(content)
        ran = empty.roost("journal", "import", exported)
        assert ran.status == 2 and cause in ran.err, (cause, ran)
    assert not empty.folder.exists()


@pytest.mark.parametrize("limit", ["FILE", "UNPACKED", "LINE", "STATE"])
def test_an_oversized_file_is_refused(exported, empty, monkeypatch, limit):
    monkeypatch.setattr(archive, f"MAX_{limit}_BYTES", 500)
    ran = empty.roost("journal", "import", exported)
    assert ran.status == 2 and "is over" in ran.err
    assert not empty.folder.exists()
