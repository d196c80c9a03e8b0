"""Tar and zip archives as TRACE."""

import gzip
import io
import lzma
import os
import pty
import random
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from support import expect
from support.faults import running
from support.run import TIMEOUT, in_mount_namespace, need, tool, unmount, wait_until
from support.samples import ticks, write_tree

ALL = "all/events.txt"
SUFFIXES = ["tar", "tgz", "tar.xz", "tar.zst", "tar.bz2", "zip"]


@pytest.fixture
def trace(tmp_path):
    return ticks(events=50).write(tmp_path / "in/trace")


def pack(directory, suffix, name="t"):
    """An archive of what is in `directory`, beside it. Metadata comes before data."""
    archive = directory.with_name(f"{name}.{suffix}")
    files = sorted(directory.rglob("*"), key=lambda path: (path.name != "metadata", path))
    names = [path.relative_to(directory) for path in files]
    if suffix == "zip":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for path, member in zip(files, names):
                packed.write(path, member)
    else:
        need("zstd")
        tool("tar", "--format=pax", "--no-recursion", "-caf", archive, "-C", directory, *names)
    return archive


def add(packed, name, data=b"", **attributes):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    for key, value in attributes.items():
        setattr(member, key, value)
    packed.addfile(member, io.BytesIO(data))


def header(name, size=0):
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def unpacked(ctffs):
    return sorted(ctffs.cache.glob("ctffs/*.unpacked"))


def refusal(ctffs, archive, **options):
    done = ctffs.run("cat", archive, ALL, status=1, **options)
    assert not done.stdout and not unpacked(ctffs)
    return done.stderr.decode()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_as_if_unpacked(ctffs, tmp_path, suffix):
    names = ["séance 1/ядро", "séance 1/追跡"]
    events = write_tree(tmp_path / "in", {n: ticks(start=1000 + i) for i, n in enumerate(names)})
    archive = pack(tmp_path / "in", suffix).rename(tmp_path / "download")
    expect.check(ctffs.cat(archive, "all/events.csv"), "csv", events)
    assert not ctffs.run("check", archive).stdout


def test_second_run_unpacks_and_decodes_nothing(ctffs, trace):
    os.utime(trace.path / "cpu0", (2 * 10**9, 2 * 10**9))
    archive = pack(trace.path.parent, "tgz")
    ctffs.run("index", archive)
    (copy,) = ctffs.cache.rglob("cpu0")
    (index,) = ctffs.cache.rglob("*.sqlite")
    before = copy.stat().st_ctime_ns, index.read_bytes()
    with ctffs.mount(archive) as mount:
        expect.check(mount.read(ALL), "txt", trace.events())
        assert (mount / ALL).stat().st_mtime == 2 * 10**9
        assert str(archive) in (mount / ".ctffs/status").read_text()
    assert (copy.stat().st_ctime_ns, index.read_bytes()) == before


def test_replaced_by_one_of_the_same_size_and_dates(ctffs, tmp_path):
    for step in 10, 11:
        trace = ticks(step=step).write(tmp_path / "in")
        for path in trace.path.iterdir():
            os.utime(path, (0, 0))
        os.utime(archive := pack(trace.path, "tar"), (0, 0))
        ctffs.check_all(archive, trace.events())
        assert len(unpacked(ctffs)) == 1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_archive_gives_what_it_holds(ctffs, trace, suffix):
    """The noise comes last, and fills more than a block of each compressor."""
    (trace.path.parent / "zz").write_bytes(random.Random(1).randbytes(1500_000))
    archive = pack(trace.path.parent, suffix)
    os.truncate(archive, archive.stat().st_size - 100_000)
    for _ in range(2):
        expect.check(ctffs.cat(archive), "txt", trace.events())
        assert "the archive is cut short" in ctffs.problems(archive)


@pytest.mark.parametrize("suffix", ["tar", "tgz", "zip"])
def test_cut_anywhere_is_never_silent(ctffs, trace, suffix):
    archive = pack(trace.path, suffix)
    whole, lines = archive.read_bytes(), set(expect.lines(expect.txt(trace.events())))
    end = len(whole.rstrip(b"\0")) if suffix == "tar" else len(whole)
    counts = set()
    for size in [*range(512, end, 512), end - 3]:
        archive.write_bytes(whole[:size])
        done = ctffs.run("check", archive, status=(1, 3))
        assert b"cut short" in done.stdout + done.stderr, size
        got = expect.lines(ctffs.cat(archive, status=(0, 1)))
        assert set(got) <= lines
        counts.add(len(got))
    assert len(counts) > 2 and max(counts) >= len(lines) - 1


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_one_wrong_bit_is_refused(ctffs, trace, suffix):
    """Noise is stored as it is, so only a checksum can tell."""
    (trace.path.parent / "zz").write_bytes(random.Random(1).randbytes(400_000))
    archive = pack(trace.path.parent, suffix)
    data = bytearray(archive.read_bytes())
    data[-5000] ^= 1
    archive.write_bytes(data)
    assert "corrupt" in refusal(ctffs, archive)


def test_wrong_crc_long_after_the_last_member(ctffs, trace):
    archive = pack(trace.path, "tar")
    data = bytearray(gzip.compress(archive.read_bytes() + bytes(4 << 20)))
    data[-6] ^= 1
    archive.write_bytes(data)
    assert "CRC" in refusal(ctffs, archive)


def test_wrong_tar_header_is_refused(ctffs, trace):
    archive = pack(trace.path, "tar")
    archive.write_bytes(archive.read_bytes().replace(b"cpu1\0", b"cpu9\0"))
    assert "corrupt" in refusal(ctffs, archive)


def test_malformed_pax_header_is_not_silent(ctffs, tmp_path):
    """It has no checksum, and without it a long name is cut: the file is in no trace."""
    ticks().write(tmp_path / "in" / ("d" * 120))
    archive = pack(tmp_path / "in", "tar")
    before, mark, after = archive.read_bytes().rpartition(b" path=")
    archive.write_bytes(before[:-1] + b"x" + mark + after)
    assert "has a bad header" in ctffs.problems(archive)


def test_name_that_is_not_utf8_is_no_problem(ctffs, trace, tmp_path):
    with tarfile.open(tmp_path / "t.tar", "w", encoding="latin-1") as packed:
        packed.add(trace.path, "XX")
        packed.add(trace.path / "cpu0", "é")
    data = (tmp_path / "t.tar").read_bytes()
    (tmp_path / "t.tar").write_bytes(data.replace("path=é".encode(), b"path=\xe9\xe9"))
    ctffs.run("check", tmp_path / "t.tar")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("size", [512, 1000, 2048])
def test_junk_after_the_end_mark(ctffs, trace, compress, size):
    archive = pack(trace.path, "tar")
    archive.write_bytes(compress(archive.read_bytes() + b"j" * size))
    expect.check(ctffs.cat(archive), "txt", trace.events())
    problems = ctffs.problems(archive)
    assert "follow its end mark" in problems and "cut short" not in problems


def test_zeros_over_a_member_are_no_end_mark(ctffs, trace):
    archive = pack(trace.path, "tar")
    with tarfile.open(archive) as packed, archive.open("r+b") as file:
        member = packed.getmember("cpu0")
        file.seek(member.offset)
        file.write(bytes(member.offset_data + 512 - member.offset))
    assert "corrupt" in refusal(ctffs, archive)


def test_wrong_crc_after_junk(ctffs, trace):
    archive = pack(trace.path, "tar")
    data = bytearray(gzip.compress(archive.read_bytes() + b"j" * (4 << 20)))
    data[-6] ^= 1
    archive.write_bytes(data)
    assert "CRC" in refusal(ctffs, archive)


def test_zip_with_the_longest_comment(ctffs, trace):
    with zipfile.ZipFile(archive := pack(trace.path, "zip"), "a") as packed:
        packed.comment = b"c" * 65535
    expect.check(ctffs.cat(archive), "txt", trace.events())
    ctffs.run("check", archive)


@pytest.mark.parametrize("zip64", [False, True])
def test_cut_zip_is_not_taken_for_one_inside_it(ctffs, trace, tmp_path, monkeypatch, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 0)
    inner = pack(ticks(step=11).write(tmp_path / "other").path, "zip", "inner").read_bytes()
    with zipfile.ZipFile(archive := pack(trace.path.parent, "zip"), "a") as packed:
        packed.writestr("inner.zip", inner)
    ctffs.run("check", archive)
    os.truncate(archive, archive.stat().st_size - 30)
    expect.check(ctffs.cat(archive), "txt", trace.events())
    assert "cut short" in ctffs.problems(archive)


def test_compressed_file_that_is_no_archive(ctffs, trace):
    (trace.path / "cpu0.gz").write_bytes(gzip.compress((trace.path / "cpu0").read_bytes()))
    assert "decompress it first" in refusal(ctffs, trace.path / "cpu0.gz")


def test_only_regular_files_and_none_outside(ctffs, trace, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    with tarfile.open(tmp_path / "t.tar", "w") as packed:
        packed.add(trace.path, "trace")
        add(packed, f"{outside}/absolute", b"x")
        add(packed, "../" * 20 + f"{outside}/relative", b"x")
        add(packed, "door", type=tarfile.SYMTYPE, linkname=str(outside))
        add(packed, "door/through", b"x")
        add(packed, "trace/pipe", type=tarfile.FIFOTYPE)
        add(packed, "trace/cpu2", type=tarfile.SYMTYPE, linkname=str(trace.path / "cpu0"))
        add(packed, "trace/cpu3", type=tarfile.LNKTYPE, linkname=str(trace.path / "cpu0"))
    ctffs.check_all(tmp_path / "t.tar", trace.events())
    assert not os.listdir(outside)
    assert all(p.is_dir() or p.is_file() and not p.is_symlink() for p in ctffs.cache.rglob("*"))
    problems = ctffs.problems(tmp_path / "t.tar")
    assert re.findall(r"member \S*/(\w+)", problems) == ["relative", "cpu2", "cpu3"]


def test_hard_links_and_repeated_members(ctffs, trace, tmp_path):
    with tarfile.open(tmp_path / "t.tar", "w") as packed:
        add(packed, "spare/text", trace.metadata())
        add(packed, "trace/metadata", type=tarfile.LNKTYPE, linkname="./spare/text")
        add(packed, "trace/cpu0", b"an earlier version")
        for name in "cpu0", "cpu1":
            packed.add(trace.path / name, f"trace/{name}")
        add(packed, "trace/cpu1", type=tarfile.LNKTYPE, linkname="trace/cpu1")
    expect.check(ctffs.cat(tmp_path / "t.tar"), "txt", trace.events())
    (problem,) = ctffs.problems(tmp_path / "t.tar").splitlines()
    assert "two members are named trace/cpu0; took the later one" in problem
    assert ctffs.problems((tmp_path / "t.tar").rename(tmp_path / "u.tar")).startswith("u.tar")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_repeated_member_of_a_zip(ctffs, trace):
    with zipfile.ZipFile(archive := pack(trace.path, "zip"), "a") as packed:
        packed.writestr("cpu1", b"")
    assert "two members are named cpu1" in ctffs.problems(archive)


def test_zip_with_names_in_cp437(ctffs, tmp_path):
    events = write_tree(tmp_path / "in", {n: ticks(start=1000 + len(n)) for n in ("café", "b")})
    (tmp_path / "in/café").rename(tmp_path / "in/cafX")
    archive = pack(tmp_path / "in", "zip")
    archive.write_bytes(archive.read_bytes().replace(b"cafX", "café".encode("cp437")))
    expect.check(ctffs.cat(archive, "all/events.csv"), "csv", events)


@pytest.mark.parametrize("name", ["t.tar.lzma", "download"])
def test_lzma(ctffs, trace, tmp_path, name):
    data = lzma.compress(pack(trace.path, "tar").read_bytes(), lzma.FORMAT_ALONE)
    (tmp_path / name).write_bytes(data)
    ctffs.check_all(tmp_path / name, trace.events())
    ctffs.run("check", tmp_path / name)
    (tmp_path / name).write_bytes(data[:-20])
    done = ctffs.run("check", tmp_path / name, status=(1, 3))
    assert b"cut short" in done.stdout + done.stderr


@pytest.mark.parametrize("knows_size", [False, True])
def test_zstd_with_a_long_window(ctffs, trace, knows_size):
    """With the size, the window is no larger than the content."""
    archive = pack(trace.path, "tar")
    os.truncate(archive, (128 << 20) + 512)
    script = 'zstd -q -1 --long="$1" -o "$0.$1" ' + ('"$0"' if knows_size else '< "$0"')
    for bits in 27, 28:
        tool("sh", "-c", script, archive, str(bits))
    assert "zstd -d --long=31" in refusal(ctffs, f"{archive}.28")
    expect.check(ctffs.cat(f"{archive}.27"), "txt", trace.events())


def test_split_zip(ctffs, trace, tmp_path):
    need("zip")
    (trace.path.parent / "zz").write_bytes(random.Random(1).randbytes(150_000))
    for name, size in ("split", "64k"), ("one", "1m"):
        tool("zip", "-qr", "-s", size, tmp_path / f"{name}.zip", ".", cwd=trace.path.parent)
    for part in "z01", "z02", "zip":
        assert "zip -s 0" in refusal(ctffs, tmp_path / f"split.{part}")
    whole = pack(trace.path.parent, "zip").read_bytes()
    for name, data in ("t.zip.001", whole[:100_000]), ("t.zip.002", whole[100_000:]):
        (tmp_path / name).write_bytes(data)
        assert "cat NAME.zip.*" in refusal(ctffs, tmp_path / name)
    ctffs.check_all(tmp_path / "one.zip", trace.events())
    ctffs.run("check", tmp_path / "one.zip")


def test_one_copy_however_it_is_touched_moved_or_linked(ctffs, trace, tmp_path):
    def unpacked_at(archive):
        expect.check(ctffs.cat(archive), "txt", trace.events())
        (copy,) = ctffs.cache.rglob("cpu0")
        return copy.stat().st_ctime_ns

    first = unpacked_at(archive := pack(trace.path, "tgz"))
    archive.touch()
    assert unpacked_at(archive) == first
    assert unpacked_at(archive := archive.rename(tmp_path / "moved")) == first
    os.link(archive, tmp_path / "link")
    for path in tmp_path / "link", archive, shutil.copyfile(archive, tmp_path / "copy"), archive:
        assert unpacked_at(path) == first


@pytest.mark.parametrize("suffix", ["tgz", "zip"])
def test_what_macos_adds(ctffs, trace, suffix):
    top = trace.path.parent
    (top / "__MACOSX/trace").mkdir(parents=True)
    for name in "__MACOSX/trace/._metadata", "trace/._metadata", "trace/._cpu0", "._trace":
        (top / name).write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X" + bytes(200))
    ctffs.check_all(archive := pack(top, suffix), trace.events())
    ctffs.run("check", archive)


def test_archive_of_data_with_metadata_elsewhere(ctffs, trace, tmp_path):
    (trace.path / "metadata").rename(tmp_path / "board.tsdl")
    archive = pack(trace.path.parent, "zip")
    got = ctffs.cat(archive, options=f"metadata={tmp_path}/board.tsdl")
    expect.check(got, "txt", trace.events())


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_past_the_limit_on_size(ctffs, tmp_path, compress):
    (tmp_path / "t").write_bytes(compress(header("huge", (1 << 40) + 1) + bytes(4096)))
    assert "limit of 1 TiB" in refusal(ctffs, tmp_path / "t")


def test_past_the_limit_on_members(ctffs, tmp_path):
    (tmp_path / "t").write_bytes(gzip.compress(header("a") * 1024) * 1025)
    assert "limit of 1048576 members" in refusal(ctffs, tmp_path / "t")


def test_too_little_space(ctffs, trace, tmp_path):
    (trace.path.parent / "zz").write_bytes(bytes(2 << 20))
    script = 'mount -t tmpfs -o size=1m none "$0" && { "$@" 2>&1; find "$0" -type f; }'
    ctffs.cache.mkdir()
    command = ctffs.command("cat", pack(trace.path.parent, "tgz"), ALL)
    output = tool(*in_mount_namespace(script), ctffs.cache, *command, env=ctffs.env)
    (line,) = output.decode().splitlines()
    assert "too little space" in line and "XDG_CACHE_HOME" in line


def test_outdated_copy_gives_way_to_one_that_needs_its_space(ctffs, trace, tmp_path):
    for name in "ab":
        (trace.path.parent / "zz").write_bytes(name.encode() * (2 << 20))
        pack(trace.path.parent, "tgz", name)
    script = 'mount -t tmpfs -o size=3m none "$0" && "$@" && mv b.tgz a.tgz && "$@"'
    ctffs.cache.mkdir()
    command = ctffs.command("cat", "a.tgz", ALL)
    output = tool(*in_mount_namespace(script), ctffs.cache, *command, env=ctffs.env, cwd=tmp_path)
    assert output == 2 * expect.txt(trace.events())


def test_failed_write_leaves_nothing(ctffs, trace):
    archive = pack(trace.path, "tgz")
    assert "cannot write" in refusal(ctffs, archive, ulimit="-f 2")
    ctffs.check_all(archive, trace.events())


def slow_archive(trace):
    """Its trace is complete only after many other files."""
    data = b"".join(header(f"other/{n}") for n in range(3000))
    archive = pack(trace.path.parent, "tar")
    archive.write_bytes(gzip.compress(data + archive.read_bytes()))
    return archive


def test_killed_while_unpacking(ctffs, trace):
    archive = slow_archive(trace)
    with running([ctffs.command("cat", archive, ALL)], env=ctffs.env):
        wait_until(lambda: any(ctffs.cache.glob("*/*/files/other")), "unpacking")
    expect.check(ctffs.cat(archive), "txt", trace.events())


def test_several_commands_at_once(ctffs, trace):
    commands = [ctffs.command("cat", slow_archive(trace), ALL)] * 4
    with running(commands, env=ctffs.env, stdout=subprocess.PIPE) as processes:
        for process in processes:
            expect.check(process.communicate(timeout=TIMEOUT)[0], "txt", trace.events())
    assert len(unpacked(ctffs)) == 1


@pytest.mark.parametrize("name", ["cpu0", "receipt"])
@pytest.mark.parametrize("spoil", [os.remove, lambda path: os.truncate(path, 10)])
def test_spoilt_copy_is_unpacked_again(ctffs, trace, name, spoil):
    ctffs.cat(archive := pack(trace.path, "tar"))
    spoil(next(ctffs.cache.rglob(name)))
    expect.check(ctffs.cat(archive), "txt", trace.events())


def test_pruned_but_not_under_a_mount(ctffs, trace, tmp_path):
    """A sparse member takes the copy past the cache's limit, and no room."""
    shutil.copytree(trace.path, tmp_path / "big/trace")
    with (tmp_path / "big/hole").open("wb") as file:
        file.truncate((1 << 30) + 1)
    tool("tar", "--sparse", "-cf", tmp_path / "big.tar", "-C", tmp_path, "big")
    ctffs.run(tmp_path / "big.tar", point := ctffs.mount_point())
    (big,) = unpacked(ctffs)
    os.utime(big, (0, 0))
    ctffs.cat(small := pack(trace.path, "tar"))
    assert len(unpacked(ctffs)) == 2
    expect.check((point / ALL).read_bytes(), "txt", trace.events())
    unmount(point)
    wait_until(lambda: ctffs.cat(small) and not big.exists(), "pruning")
    assert len(unpacked(ctffs)) == 1


def test_follow_has_no_effect(ctffs, trace):
    with ctffs.mount(pack(trace.path, "tgz"), "follow") as mount:
        expect.check(mount.read(ALL), "txt", trace.events())
        assert "follow has no effect" in mount.log.read_text()


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_as_private_as_the_archive(ctffs, trace, mode):
    (archive := pack(trace.path, "tgz")).chmod(mode)
    with ctffs.mount(archive) as mount:
        assert (mount / ALL).stat().st_mode & 0o777 == mode & 0o444


def test_progress_on_a_terminal(ctffs, trace):
    screen, terminal = pty.openpty()
    ctffs.run("ls", pack(trace.path, "tgz"), stderr=terminal)
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"unpacking .*\d+%", shown) and shown.endswith(b"\r\033[K")
