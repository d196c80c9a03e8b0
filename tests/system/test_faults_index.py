"""Whatever happens to the index, the bytes are right, and no other file suffers."""

import os
import random
import re
import shutil
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

from support import expect
from support.faults import backdate, kill, running
from support.network import Host, Network
from support.recording import Recording
from support.run import TIMEOUT, in_mount_namespace, tool, unmount, wait_until
from support.samples import make_trace, ticks, user_space

FILE = "events/sched_wakeup.csv"
# `ctffs index` does not store its size.
PARQUET = "parquet/sched_wakeup.parquet"

# Between them, these need every kind of record that `ctffs index` does not make.
ANSWERS = [
    "parquet/sched_switch.parquet",
    "profile/threads.csv",
    "processes/100/events/sched_switch.csv",
    "time/@100000../spans/syscalls.csv",
    "spans/calls.parquet",
    "profile/spans.csv",
    "profile/stacks.folded",
    "time/@100000../profile/timeline.pftrace",
    "spans/states.csv",
    "threads/100/profile/critical-path.csv",
    # These two need the long spans, as the window ends in the first chapter.
    "time/..@9000/spans/open/states.csv",
    "time/..@9000/profile/threads.csv",
]
SEGMENTS = "info/sync.csv"


def without_index(ctffs, trace, names, options=""):
    return {name: ctffs.cat(trace, name, options=f"index=none,{options}") for name in names}


@pytest.fixture(scope="module")
def want(shared_ctffs, large):
    return without_index(shared_ctffs, large, [FILE])


def write_session(directory, **options):
    """A kernel and two programs. With ballast it has several chapters, and spans across them."""
    Recording("lttng", **options).write(directory)
    user_space("[ =a ] call +b enter call 2: enter . close").write(directory / "mapped")
    return directory


@pytest.fixture(scope="module")
def answers(shared_ctffs, tmp_path_factory):
    trace = write_session(tmp_path_factory.mktemp("session"), per_packet=8, ballast=10000)
    hosts = Host("a"), Host("b", 80_000_000), Host("c", 0, 41_000)
    Network(*hosts).talk("a", "b").talk("b", "c").write(trace / "network")
    return trace, without_index(shared_ctffs, trace, [*ANSWERS, SEGMENTS])


@pytest.fixture(params=["text", "answers"])
def sample(request, large, want, answers):
    """A trace, and the bytes of some of its files by name."""
    return (large, want) if request.param == "text" else answers


def ends(trace, want):
    """Arguments that print the end of each file, which takes the index; and what they print."""
    offset = min(map(len, want.values())) - 99
    return ["cat", "--offset", offset, trace, *want], b"".join(d[offset:] for d in want.values())


def fill(ctffs, trace, want):
    """Makes the index of those files, and returns where it is."""
    ctffs.run("index", trace)
    ctffs.run(*ends(trace, want)[0])
    (path,) = (ctffs.cache / "ctffs").glob("*.sqlite")
    return path


@pytest.fixture
def index(ctffs, large):
    """The whole index of `large`, in the cache."""
    ctffs.run("index", large)
    (path,) = (ctffs.cache / "ctffs").iterdir()
    return path


def check_files(mount, want):
    for name, data in want.items():
        assert tool("tail", "-c", 1000, mount / name) == data[-1000:], name
        expect.same_lines(mount.read(name) + b"\n", data + b"\n")


def read_right(ctffs, trace, want, options=None, **more):
    """Reads the end by seeking and then all, and returns the status and the log."""
    with ctffs.mount(trace, options, **more) as mount:
        check_files(mount, want)
        log = (mount / ".ctffs/log").read_text()
        return mount.status(), re.sub(
            r".*(: the tracer lost |/none/|lacks the state dump).*\n", "", log
        )


def needs_no_work(ctffs, trace, want, options=None):
    status, log = read_right(ctffs, trace, want, options)
    work = [status[name] for name in ("units sized", "chapters scanned", "chapters replayed")]
    assert (work, log) == ([0, 0, 0], "")


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def scatter(path):
    chance = random.Random(1)
    for _ in range(40):
        overwrite(path, chance.randrange(100, path.stat().st_size), chance.randbytes(8))


DAMAGE = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut-in-the-header": lambda path: os.truncate(path, 50),
    "cut-in-half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "header-overwritten": lambda path: overwrite(path, 0, b"x" * 100),
    "pages-zeroed": lambda path: overwrite(path, 4096, bytes(path.stat().st_size - 4096)),
    "scattered-bytes": scatter,
    "records-changed": lambda path: sql(path, "UPDATE records SET data = substr(data, 2)"),
    "records-swapped": lambda path: sql(path, "UPDATE records SET key = ~key"),
    "some-records-gone": lambda path: sql(path, "DELETE FROM records WHERE key % 2"),
    "the-others-gone": lambda path: sql(path, "DELETE FROM records WHERE NOT key % 2"),
    "records-of-other-keys": lambda path: sql(
        path,
        "UPDATE records SET (checksum, data) = (SELECT checksum, data FROM records AS next"
        " WHERE next.key > records.key) WHERE key < (SELECT max(key) FROM records)",
    ),
    "table-gone": lambda path: sql(path, "DROP TABLE records"),
    "stray-log": lambda path: path.with_name(f"{path.name}-wal").write_bytes(b"x" * 9000),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_index_mends_itself(ctffs, sample, damage):
    DAMAGE[damage](index := fill(ctffs, *sample))
    assert read_right(ctffs, *sample)[0]["index"] == str(index)
    fill(ctffs, *sample)
    needs_no_work(ctffs, *sample)


def test_indexing_finds_damage_where_nothing_reads(ctffs, large, want, index):
    [(size,)] = sql(index, "PRAGMA page_size")
    [(page,)] = sql(index, "SELECT rootpage FROM sqlite_master WHERE name = 'packets'")
    overwrite(index, (page - 1) * size, bytes(size))
    needs_no_work(ctffs, large, want)
    assert b"rebuilding it" in ctffs.run("index", large).stderr
    assert sql(index, "PRAGMA integrity_check") == [("ok",)]
    needs_no_work(ctffs, large, want)


@pytest.mark.parametrize("seed", range(4))
def test_new_windows_need_no_record_in_particular(ctffs, answers, seed):
    """No sum of theirs is stored, so they start from what is left of the other records."""
    trace, chance = answers[0], random.Random(seed)
    index = fill(ctffs, *answers)
    keys = [key for (key,) in sql(index, "SELECT key FROM records ORDER BY key")]
    spoilt = ",".join(map(str, chance.sample(keys, len(keys) // (2 + seed))))
    sql(index, f"UPDATE records SET data = substr(data, 2) WHERE key IN ({spoilt})")
    window = f"time/@{chance.randrange(2000, 60000)}..+20us"
    names = "spans/open/calls.csv", "profile/threads.csv", "profile/spans.csv", "spans/states.csv"
    paths = [f"{window}/{name}" for name in names]
    want = ctffs.cat(trace, *paths, options="index=none")
    expect.same_lines(ctffs.cat(trace, *paths), want)


def test_index_damaged_while_mounted(ctffs, sample):
    (trace, want), index = sample, fill(ctffs, *sample)
    with ctffs.mount(trace) as mount:
        for name, data in want.items():
            assert (mount / name).stat().st_size == len(data)
        os.truncate(index, 4096)
        check_files(mount, want)


@pytest.mark.parametrize("named", [False, True], ids=["cached", "named"])
def test_index_of_an_older_version_is_rebuilt(ctffs, large, want, index, named):
    version = sql(index, "PRAGMA user_version")
    sql(index, "PRAGMA user_version = 0")
    options = f"index={index}" if named else None
    status, log = read_right(ctffs, large, want, options)
    assert status["units sized"] and "rebuilding" in log
    assert sql(index, "PRAGMA user_version") == version
    needs_no_work(ctffs, large, want, options)


def test_read_only_index_serves_a_copy_elsewhere(ctffs, large, want, index, tmp_path):
    copy = shutil.copytree(large, tmp_path / "copy")
    (tmp_path / "shared").mkdir()
    shared = shutil.copy(index, tmp_path / "shared/100% ?#.db")
    shared.chmod(0o444)
    needs_no_work(ctffs, copy, want, f"index={shared}")
    ctffs.run("index", "-o", f"index={shared}", copy)

    with (copy / "metadata").open("ab") as file:
        file.write(b"\n")
    status, log = read_right(ctffs, copy, want, f"index={shared}")
    line = f"index {shared}: its mode is read-only; indexing what it lacks in memory\n"
    assert status["units sized"] and log == line
    errors = ctffs.run("index", "-o", f"index={shared}", copy, status=1).stderr.decode()
    assert errors == f"ctffs: {line}ctffs: the index could not be written\n"
    assert not ctffs.run("check", "-o", f"index={shared}", copy).stderr
    assert [*shared.parent.iterdir()] == [shared] and shared.read_bytes() == index.read_bytes()


def test_index_inside_the_trace_is_only_read(ctffs, large, want, index, tmp_path):
    copy = shutil.copytree(large, tmp_path / "copy")
    assert b"inside" in ctffs.run("index", "-o", f"index={copy}/.db", copy, status=1).stderr
    shutil.copy(index, copy / ".db")
    before = copy.stat().st_mtime_ns
    needs_no_work(ctffs, copy, want, f"index={copy}/.db")
    errors = ctffs.run("ls", "-l", "-o", f"index={copy}/.db", copy, PARQUET).stderr
    assert errors.count(b"it is inside the trace; indexing what it lacks") == 1
    assert copy.stat().st_mtime_ns == before


@contextmanager
def views(ctffs, directory, *options):
    """`directory` through two FUSE mounts. Like two hosts, they share no cached page."""
    points = [ctffs.mount_point(), ctffs.mount_point()]
    for point in points:
        tool("bindfs", "--no-allow-other", *options, directory, point)
    yield points
    for point in points:
        unmount(point)


def test_index_on_a_read_only_filesystem(ctffs, large, index):
    with views(ctffs, index.parent, "-r") as (view, _):
        for name, cause in (index.name, "it"), ("new", "its directory"):
            done = ctffs.run("ls", "-l", "-o", f"index={view / name}", large, PARQUET)
            (line,) = done.stderr.decode().splitlines()
            assert f": {cause} cannot be written: Read-only file system; indexing" in line


def test_index_on_a_network_filesystem_needs_no_shared_memory(ctffs, large, want, index):
    assert sql(index, "PRAGMA journal_mode") == [("wal",)]
    with views(ctffs, index.parent) as (here, there):
        with ctffs.mount(large, f"index={here / index.name}") as mount:
            (mount / PARQUET).stat()
            assert mount.status()["units sized"] == 0
            assert not [*index.parent.glob("*-shm"), *index.parent.glob("*-wal")]
        needs_no_work(ctffs, large, want, f"index={there / index.name}")
    assert sql(index, "PRAGMA journal_mode") == [("delete",)]


def test_two_hosts_that_share_no_locks_index_at_once(ctffs, large, want, tmp_path):
    with views(ctffs, tmp_path) as hosts:
        commands = [ctffs.command("index", "-o", f"index={host}/db", large) for host in hosts]
        with running(commands, env=ctffs.env) as indexers:
            assert {indexer.wait(TIMEOUT) for indexer in indexers} <= {0, 1}
        for host in hosts:
            read_right(ctffs, large, want, f"index={host}/db")


@pytest.mark.parametrize("mode", ["NORMAL", "EXCLUSIVE"])
def test_locked_index(ctffs, large, want, index, mode):
    sql(index, "DELETE FROM records")
    with closing(sqlite3.connect(index, isolation_level=None)) as database:
        database.execute(f"PRAGMA locking_mode = {mode}")
        database.execute("BEGIN EXCLUSIVE")
        assert read_right(ctffs, large, want)[0]["units sized"]
        errors = ctffs.run("index", large, status=1).stderr
        assert errors.count(b"is locked") == 1 and b"could not be written" in errors
    ctffs.run("index", large)
    needs_no_work(ctffs, large, want)


@pytest.mark.parametrize("blocks", [0, 8, 80])
def test_limit_on_file_size(ctffs, sample, blocks):
    limit, (arguments, output) = f"-f {blocks}", ends(*sample)
    assert b"could not be written" in ctffs.run("index", sample[0], ulimit=limit, status=1).stderr
    assert ctffs.run(*arguments, ulimit=limit).stdout == output
    status, log = read_right(ctffs, *sample, "cache=64K", ulimit=limit)
    assert status["units sized"] and "in memory" in log
    fill(ctffs, *sample)
    needs_no_work(ctffs, *sample)


def test_disk_fills_once_the_blocks_are_indexed(ctffs, answers):
    """Each run gets a little further than the last, so each kind of record meets the limit."""
    arguments, output = ends(*answers)
    ctffs.run("index", answers[0])
    failures = 0
    for blocks in range(72, 400, 24):
        done = ctffs.run(*arguments, ulimit=f"-f {blocks}")
        assert done.stdout == output
        if b"in memory" not in done.stderr:
            break
        failures += 1
    assert failures
    needs_no_work(ctffs, *answers)


@pytest.mark.parametrize("size", ["4k", "32k", "80k"])
def test_full_disk(ctffs, sample, tmp_path, size):
    script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    on_small_disk = [*in_mount_namespace(script), tmp_path]

    def run(*arguments, status):
        command = ctffs.command(*arguments, "-o", f"index={tmp_path}/db,cache=64K")
        return tool(*on_small_disk, *command, env=ctffs.env, status=status)

    run("index", sample[0], status=1)
    arguments, output = ends(*sample)
    assert run(*arguments, status=0) == output


@pytest.mark.parametrize("written", [0, 1, 100_000], ids=["created", "begun", "under-way"])
def test_killed_while_indexing(ctffs, tmp_path_factory, tmp_path, written):
    trace = tmp_path_factory.getbasetemp() / "many-packets"
    if not trace.exists():
        make_trace(trace, "--size", "24M", "--cpus", 2, "--packet-size", 4096)
    index, options = tmp_path / "db", f"index={tmp_path}/db"

    def far_enough():
        # SQLite's journals come and go.
        with suppress(FileNotFoundError):
            return index.exists() and sum(p.stat().st_size for p in tmp_path.iterdir()) >= written

    command = ["nice", "-n", 19, *ctffs.command("index", "-o", f"{options},threads=1", trace)]
    with running([command], env=ctffs.env) as (indexer,):
        wait_until(far_enough, "the index to be written to")
        indexer.kill()
        assert indexer.wait(TIMEOUT) in (0, -signal.SIGKILL)
    want = without_index(ctffs, trace, [FILE])
    assert read_right(ctffs, trace, want, options)[1] == ""
    needs_no_work(ctffs, trace, want, options)
    assert sql(index, "PRAGMA integrity_check") == [("ok",)]


def test_killed_as_each_kind_of_record_is_stored(ctffs, answers):
    """A file's first byte comes while its records are being written in the background."""
    trace, want = answers
    for name, data in want.items():
        command = ctffs.command("cat", "--offset", 1, trace, *[name] * 1000)
        with running([command], env=ctffs.env, stdout=subprocess.PIPE) as (reader,):
            assert reader.stdout.read(1) == data[1:2]
            reader.kill()
            assert reader.wait(TIMEOUT) == -signal.SIGKILL
    assert read_right(ctffs, trace, want)[1] == ""
    needs_no_work(ctffs, trace, want)
    assert sql(fill(ctffs, trace, want), "PRAGMA integrity_check") == [("ok",)]


def test_what_a_killed_mount_had_indexed_is_kept(ctffs, sample):
    trace, want = sample
    with ctffs.mount(trace, "threads=1") as mount:
        for name in want:
            (mount / name).stat()
        kill(mount)
    needs_no_work(ctffs, trace, want)


def write_database(path, *statements):
    for statement in statements:
        sql(path, statement)


def write_database_with_a_log(path):
    """As its program leaves it by crashing. Merely opening and closing it would change it."""
    with closing(sqlite3.connect(path.with_name("live"))) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        for suffix in "", "-wal":
            shutil.copy(path.with_name(f"live{suffix}"), f"{path}{suffix}")


OTHER_FILES = {
    "text": lambda path: path.write_text("a thesis\n" * 100),
    "one-byte": lambda path: path.write_text("S"),
    "database": lambda path: write_database(path, "CREATE TABLE records (name)"),
    "database-without-tables": lambda path: write_database(path, "PRAGMA user_version = 7"),
    "database-with-a-log": write_database_with_a_log,
    "directory": lambda path: path.mkdir(),
    "fifo": os.mkfifo,
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_other_file_named_as_the_index_is_untouched(ctffs, tmp_path, kind):
    def state():
        return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in home.iterdir()}

    trace, home = ticks().write(tmp_path / "trace"), tmp_path / "home"
    home.mkdir()
    OTHER_FILES[kind](home / "file")
    before = state()
    done = ctffs.run("index", "-o", f"index={home}/file", trace, status=1)
    assert f"{home}/file".encode() in done.stderr
    with ctffs.mount(trace, f"index={home}/file") as mount:
        expect.check(mount.read("all/events.txt"), "txt", trace.events())
        assert mount.status()["index"] == "memory"
    assert state() == before


def test_cache_that_cannot_be_made(ctffs, large, want):
    ctffs.cache.write_text("in the way")
    status, log = read_right(ctffs, large, want)
    assert status["index"] == "memory" and str(ctffs.cache) in log


def test_cache_is_private(ctffs, example):
    directory = ctffs.cache / "ctffs"
    directory.mkdir(parents=True)
    directory.chmod(0o755)
    with ctffs.mount(example) as mount:
        (mount / FILE).stat()
        assert {stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()} == {0o600}
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700


def test_directory_that_the_cache_links_to_keeps_its_mode(ctffs, example, tmp_path):
    tmp_path.chmod(0o755)
    ctffs.cache.mkdir()
    (ctffs.cache / "ctffs").symlink_to(tmp_path)
    ctffs.run("index", example)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755 and [*tmp_path.iterdir()]


def test_cache_drops_what_was_used_longest_ago(ctffs, large, index):
    def sparse(name, megabytes, day):
        path = index.with_name(name)
        path.touch()
        os.truncate(path, megabytes << 20)
        os.utime(path, (day * 86400, day * 86400))
        return path

    os.utime(index, (0, 0))
    kept = [index, sparse("my-own-database.0.sqlite", 2000, 1), sparse("x" * 16 + ".sqlite", 1, 1)]
    kept += [sparse(f"{day:016x}.sqlite", 400, day) for day in (13, 14)]
    sparse(f"{12:016x}.sqlite", 200, 12)
    sparse(f"{12:016x}.sqlite-wal", 200, 12)
    sparse(f"{11:016x}.sqlite", 1, 11)
    ctffs.ls(large)
    assert sorted(index.parent.iterdir()) == sorted(kept)
    assert index.stat().st_mtime > 15 * 86400


def test_pruned_index_goes_on_serving_its_mount(ctffs, large, example, want, index):
    with ctffs.mount(large) as mount:
        (mount / FILE).stat()
        for path in index.parent.iterdir():
            os.utime(path, (0, 0))
        filler = index.with_name(f"{0:016x}.sqlite")
        filler.touch()
        os.truncate(filler, 1 << 30)
        ctffs.run("index", example)
        assert not index.exists()
        check_files(mount, want)


def edit(path, old, new):
    """Keeps its dates."""
    before, data = path.stat(), path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def name_a_missing_file(trace):
    (trace / "kernel/index").mkdir()
    (trace / "kernel/index/chan_9.idx").touch()


def other_metadata(trace):
    shutil.copy(trace / "kernel/metadata", other := trace.with_name("other"))
    edit(other, b"syscall_exit_read", b"syscall_exit_readv")
    return f"metadata={other}"


# Each changes the trace, or returns options.
OTHER_STATES = {
    "shift": lambda trace: "shift=+1us",
    "shift-of-one": lambda trace: "shift=kernel:+25ns",
    "clock": lambda trace: "clock=seconds",
    "metadata-option": other_metadata,
    "metadata": lambda trace: edit(trace / "kernel/metadata", b"_exit_read", b"_exit_reap"),
    "host": lambda trace: edit(trace / "ust/metadata", b'"host0"', b'"host1"'),
    "values": lambda trace: edit(trace / "kernel/chan_1", b"worker", b'w"\xffker'),
    "mappings": lambda trace: edit(trace / "mapped/cpu0", b"/none/b", b"/none/,"),
    "cut": lambda trace: os.truncate(trace / "kernel/chan_1", 5000),
    "stream-gone": lambda trace: (trace / "kernel/chan_2").unlink(),
    "stream-known-to-be-gone": name_a_missing_file,
    "renamed": lambda trace: shutil.move(trace / "ust", trace / "user-space") and None,
}


@pytest.mark.parametrize("state", OTHER_STATES)
def test_records_of_another_state_are_not_taken(ctffs, tmp_path, state):
    trace = write_session(tmp_path / "trace")
    names = [*ANSWERS, "processes/100/all/events.txt"]
    if state == "metadata-option":
        shutil.rmtree(trace / "ust")
        shutil.rmtree(trace / "mapped")
        names = [name for name in names if not re.search("calls|stacks", name)]
    before = without_index(ctffs, trace, names)
    fill(ctffs, trace, before)
    options = OTHER_STATES[state](trace)
    after = without_index(ctffs, trace, names, options or "")
    assert after != before
    read_right(ctffs, trace, after, options)
    if options:
        read_right(ctffs, trace, before)


def test_following_and_other_mounts_take_no_records_of_each_other(ctffs, tmp_path):
    """A stream that ends early is a gap only in a trace that is finished."""
    recording = Recording("lttng")
    del recording.tracers[0].trace.streams[1].packets[-3:]
    trace, seen = recording.write(tmp_path), {}
    backdate(trace)
    for options in ["follow", ""] * 2:
        with ctffs.mount(trace, f"index=none,{options}") as mount:
            seen[options] = {name: mount.read(name) for name in ANSWERS}
        read_right(ctffs, trace, seen[options], options)
    assert seen["follow"] != seen[""]


def test_records_of_a_changed_trace_do_not_pile_up(ctffs, tmp_path):
    counts = set()
    for step in range(10, 14):
        trace, options = ticks(step=step).write(tmp_path / "t"), f"index={tmp_path}/db"
        ctffs.run("index", "-o", options, trace)
        ctffs.cat(trace, "--offset", 1, "parquet/tick.parquet", ANSWERS[1], options=options)
        counts.update(sql(tmp_path / "db", "SELECT count(*) FROM records"))
    assert len(counts) == 1 and counts != {(0,)}
