"""info/sync.csv, -o sync and -o drift=, on a simulated network whose true times are known."""

import json
import os
import random
import shutil

import pytest

from support.network import LAYOUTS, G, Host, Network
from support.run import rows, wait_until
from support.samples import ticks
from support.trace import Clock

HEADER = b"trace,reference,matches,reversed,shift_ns,drift_ppb,error_ns\n"


def chain(seed=1):
    """a and c meet only through b."""
    hosts = Host("a"), Host("b", 80_000_123, 41_000), Host("c", -3 * 3600 * G, -77_000)
    return Network(*hosts, seed=seed).talk("a", "b").talk("b", "c", 60)


@pytest.fixture
def trace(tmp_path):
    return chain().write(tmp_path / "hosts")


def by_host(table):
    def typed(row):
        return {k: v if k == "reference" else int(v) if v else None for k, v in row.items()}

    return {row.pop("trace").split("/")[0]: typed(row) for row in table}


def fits(ctffs, trace, options=None):
    return by_host(ctffs.rows(trace, "info/sync.csv", options=options))


def times(ctffs, trace, options=None, path="all/events.jsonl"):
    return [record["time_ns"] for record in ctffs.records(trace, path, options=options)]


def errors(ctffs, network, trace, name, reference="a"):
    """How far each mark of a host's user space is from what the reference's clock read then."""
    got = times(ctffs, trace, "sync", f"streams/{name}/ust/app.jsonl")
    wanted = map(network.hosts[reference].reads, network.MARKS)
    return [abs(a - b) for a, b in zip(got, wanted, strict=True)]


def warnings(ctffs, trace):
    return ctffs.run("ls", "-o", "sync", trace).stderr.decode()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_three_hosts_get_one_clock(ctffs, tmp_path, layout):
    network = chain(seed=len(layout))
    trace = network.write(tmp_path / "hosts", layout)
    before, after = fits(ctffs, trace), fits(ctffs, trace, "sync")
    assert list(before) == ["b", "c"]
    for name, row in before.items():
        host = network.hosts[name]
        assert row["reference"] == "a/kernel"
        assert (row["matches"], row["reversed"]) == network.counts(name)
        assert row["reversed"] and after[name] == row | {"reversed": 0}
        assert abs(row["drift_ppb"] + host.ppb) < 4000
        assert abs(row["shift_ns"] + host.offset) < 30_000
        assert max(errors(ctffs, network, trace, name)) <= row["error_ns"] < 200_000
    assert not any(errors(ctffs, network, trace, "a")) and not warnings(ctffs, trace)
    pairs = "spans/by/n/{}..{}.csv".format(*LAYOUTS[layout])
    if layout == "inet_sock":
        assert len(ctffs.rows(trace, pairs, options="sync")) == len(network.segments)


@pytest.mark.parametrize("seed", range(6))
def test_the_error_bounds_the_truth(ctffs, tmp_path, seed):
    """Unequal latencies hide an offset, and a small drift hides behind a constant shift."""
    pick = random.Random(seed).randint
    most = 3000 if seed % 2 else 200_000
    hosts = [Host(name, pick(-G, G), pick(-most, most)) for name in "abc"]
    network = Network(*hosts, seed=seed)
    for pair in "ac", "cb":
        network.talk(*pair, latency=(pick(1, 90_000), pick(1, 90_000)))
    trace = network.write(tmp_path / "hosts")
    for name, row in fits(ctffs, trace, "sync").items():
        assert not row["reversed"] and max(errors(ctffs, network, trace, name)) <= row["error_ns"]


def test_constant_shift_is_preferred_and_is_the_middle(ctffs, tmp_path):
    network = Network(Host("a"), Host("b", 5_000_001))
    for second in range(1, 5):
        network.send("a", "b", second * G, 100 + second)
        network.send("b", "a", second * G + 5000, 300 + second)
    row = fits(ctffs, network.write(tmp_path / "hosts"))["b"]
    assert (row["shift_ns"], row["drift_ppb"]) == (-5_000_001 + 100, 0)


def test_line_is_midway_and_exact(ctffs, tmp_path):
    """Latencies of 3 ns leave a corridor that no double could find."""
    network = Network(Host("a"), Host("b", 123_456_789, 20_000))
    for true in range(G, 10 * G, G):
        network.send("a", "b", true, 3)
        network.send("b", "a", true, 3)
    trace = network.write(tmp_path / "hosts")
    row = fits(ctffs, trace, "sync")["b"]
    assert row["reversed"] == 0 and row["drift_ppb"] in (-20_000, -19_999)
    assert max(errors(ctffs, network, trace, "b")) <= 3


def test_the_row_gives_the_same_times_by_hand(ctffs, trace):
    by_hand = ",".join(
        f"shift={name}:{row['shift_ns']}ns,drift={name}:{row['drift_ppb']}"
        for name, row in fits(ctffs, trace).items()
    )
    assert ctffs.cat(trace, options=by_hand) == ctffs.cat(trace, options="sync")
    assert {row["drift_ppb"] for row in fits(ctffs, trace, by_hand).values()} == {0}


def test_sync_comes_after_what_is_given_by_hand(ctffs, trace):
    options = "shift=a:+1h,drift=a:+900000,shift=b:-5s,drift=b:-3000000"
    assert not any(row["reversed"] for row in fits(ctffs, trace, f"{options},sync").values())
    marks = "streams/{}/ust/app.jsonl"
    wanted = times(ctffs, trace, options, marks.format("a"))
    got = times(ctffs, trace, f"sync,{options}", marks.format("b"))
    assert max(abs(a - b) for a, b in zip(got, wanted, strict=True)) < 30_000


def test_triangle_goes_by_its_best_links(ctffs, tmp_path):
    """The direct link from a to b is slow one way, and alone would put b 2 ms wrong."""
    network = Network(Host("a"), Host("b", G), Host("c", -G))
    network.talk("a", "b", latency=(4_000_000, 1000)).talk("a", "c").talk("c", "b")
    trace = network.write(tmp_path / "hosts")
    assert not any(row["reversed"] for row in fits(ctffs, trace, "sync").values())
    assert max(errors(ctffs, network, trace, "b")) < 30_000


def test_line_suits_every_neighbour(ctffs, tmp_path):
    """By a alone, b would be 40 us wrong, which reverses what it exchanges with c."""
    network = Network(Host("a"), Host("b", G), Host("c", -G))
    network.talk("a", "c", latency=(1000, 1000)).talk("a", "b", latency=(81_000, 1000))
    network.talk("c", "b", latency=(2000, 900_000))
    assert not any(
        row["reversed"] for row in fits(ctffs, network.write(tmp_path / "h"), "sync").values()
    )


def test_repeated_and_local_segments_do_not_match(ctffs, tmp_path):
    network = Network(Host("a"), Host("b", G)).talk("a", "b", 10)
    tcp = network.send("a", "b", G, 1000)
    for again in range(1, 300):
        network.send("a", "b", G + again, 1000, tcp)
    network.send("b", "b", G, 1000)
    network.send("a", "b", 2 * G, 1000, tcp | {"flags": 24})
    trace = network.write(tmp_path / "hosts")
    assert fits(ctffs, trace)["b"]["matches"] == 11
    assert fits(ctffs, trace, "cache=1K,index=none") == fits(ctffs, trace)


def test_little_memory_takes_more_passes(ctffs, trace):
    with ctffs.mount(trace, "cache=1K,index=none") as mount:
        assert mount.read("info/sync.csv") == ctffs.cat(trace, "info/sync.csv")
        assert mount.status()["chapters scanned"] > 4


def test_hosts_that_cannot_be_fitted_stay_with_the_cause(ctffs, tmp_path):
    hosts = Host("a"), Host("b", jump=(5 * G, G)), Host("c", G), Host("d", 2 * G), Host("e", G)
    network = Network(*hosts).talk("a", "b").talk("c", "d")
    trace = network.write(tmp_path / "hosts")
    table = fits(ctffs, trace, "sync")
    for name in "bce":
        path = f"streams/{name}/ust/app.jsonl"
        assert times(ctffs, trace, "sync", path) == times(ctffs, trace, None, path)
        assert [table[name][k] for k in ("shift_ns", "drift_ppb", "error_ns")] == [None] * 3
    assert table["b"]["reversed"] and table["e"]["matches"] == 0
    assert table["d"]["reference"] == "c/kernel"
    assert max(errors(ctffs, network, trace, "d", "c")) <= table["d"]["error_ns"]
    b, c, e = warnings(ctffs, trace).splitlines()
    assert "`b/kernel` is left as it is: no line fits" in b
    assert "`c/kernel`" in c and "`e/kernel`" in e and "no TCP segments in common" in e
    with ctffs.mount(trace, "sync") as mount:
        assert b"no line fits" in (mount / ".ctffs/log").read_bytes()
        assert b"reversed; see sync.csv\n" in mount.read("info/summary.txt")


@pytest.mark.parametrize(("offset", "shift"), [(-G, G - 999), (G, 0)])
def test_segments_one_way_give_the_least_shift(ctffs, tmp_path, offset, shift):
    network = Network(Host("a"), Host("b", offset))
    network.send("a", "b", G, 1000)
    trace = network.write(tmp_path / "hosts")
    row = fits(ctffs, trace, "sync")["b"]
    assert (row["reversed"], row["shift_ns"], row["error_ns"]) == (0, shift, None)
    assert "one way" in warnings(ctffs, trace)


def test_summary_says_when_segments_are_reversed(ctffs, trace):
    lines = ctffs.cat(trace, "info/summary.txt").decode().splitlines()
    assert f"with {chain().counts('b')[1]} segments reversed" in lines[2] and len(lines) <= 24
    assert b"WARNING" not in ctffs.cat(trace, "info/summary.txt", options="sync")
    for options, count in ({}, chain().counts("b")[1]), ({"options": "sync"}, 0):
        summary = json.loads(ctffs.cat(trace, "info/summary.json", **options))
        assert summary["reversed_segments"] == count


def test_so_does_the_summary_of_a_host_with_one_trace(ctffs, tmp_path):
    network = Network(Host("a"), Host("b", -G))
    network.send("a", "b", G, 1000)
    trace = network.write(tmp_path / "hosts")
    shutil.rmtree(tmp_path / "hosts/b/ust")
    assert b"1 segment reversed" in ctffs.cat(trace, "hosts/b/info/summary.txt")


def test_one_host_costs_nothing(ctffs, tmp_path):
    trace = Network(Host("a")).talk("a", "a").write(tmp_path / "hosts")
    with ctffs.mount(trace, "sync") as mount:
        assert mount.read("info/sync.csv") == HEADER
        assert mount.status()["chapters scanned"] == mount.status()["units sized"] == 0
        assert b"no second host" in (mount / ".ctffs/log").read_bytes()


def test_second_mount_scans_nothing(ctffs, trace):
    for options in None, "sync", "sync,drift=a:+5":
        for is_first in True, False:
            with ctffs.mount(trace, options) as mount:
                assert mount.read("info/sync.csv") and mount.read("all/events.txt")
                assert (mount.status()["chapters scanned"] > 0) == is_first
                assert (mount.status()["units sized"] > 0) == is_first


def test_index_is_not_used_for_other_bytes(ctffs, trace):
    assert fits(ctffs, trace, "sync")["b"]["matches"] == 100
    dates = {path: path.stat() for path in trace.rglob("*")}
    other = chain()
    other.hosts["b"].offset += G
    other.write(trace)
    for path, status in dates.items():
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fits(ctffs, trace, "sync") == fits(ctffs, trace, "sync,index=none")
    assert max(errors(ctffs, other, trace, "b")) < 30_000


def test_following_keeps_the_fit_and_moves_later_traces(ctffs, trace, tmp_path):
    network = chain()
    later = network.hosts["b"].user_space(network.MARKS, "later").write(tmp_path / "later")
    Host("z").kernel("header").write(tmp_path / "z")
    wanted = fits(ctffs, trace, "sync")
    with ctffs.mount(trace, "sync,follow") as mount:
        later.path.rename(trace / "b/later")
        (tmp_path / "z").rename(trace / "z")
        wait_until((mount / "streams/z/cpu0.jsonl").exists, "the new host")
        marks = [mount.records(f"streams/b/{name}/app.jsonl") for name in ("later", "ust")]
        assert [r["time_ns"] for r in marks[0]] == [r["time_ns"] for r in marks[1]]
        table = by_host(rows(mount.read("info/sync.csv")))
    assert table["b"]["shift_ns"] == wanted["b"]["shift_ns"] and table["z"]["shift_ns"] is None


def test_ctf2_carries_the_fit(ctffs, trace):
    with ctffs.mount(trace, "sync") as mount:
        assert not any(row["reversed"] for row in fits(ctffs, mount / "ctf2").values())
        for name in "abc":
            path = f"streams/{name}/kernel/cpu0.jsonl"
            pairs = zip(mount.records(path), times(ctffs, mount / "ctf2", None, path), strict=True)
            # Half a nanosecond a second for ten seconds, and rounding.
            assert max(abs(record["time_ns"] - time) for record, time in pairs) <= 5 + 3


@pytest.mark.parametrize("frequency", [G, 32768, 2_400_000_000])
@pytest.mark.parametrize("ppb", [1, -1, 12_345_678, -100_000_000])
def test_drift_is_exact_from_the_first_event(ctffs, tmp_path, frequency, ppb):
    trace = ticks(clock=Clock(frequency, seconds=1_700_000_000, cycles=2)).write(tmp_path / "a")
    plain, options = times(ctffs, trace), f"drift=a:{ppb},shift=+7ns"
    wanted = [time + 7 + (time - plain[0]) * ppb // G for time in plain]
    assert times(ctffs, tmp_path, options) == wanted
    for begin, end in (wanted[5], wanted[9]), (wanted[5] + 1, wanted[9] + 1):
        window = times(ctffs, tmp_path, options, f"time/@{begin}..@{end}.jsonl")
        assert window == [time for time in wanted if begin <= time < end]


def test_ctf2_says_that_it_rounds_a_drift(ctffs, tmp_path):
    trace = ticks().write(tmp_path / "a")
    assert b"nearest Hz" in ctffs.run("check", "-o", "drift=+1000", trace).stdout
    assert b'"frequency": 999999000' in ctffs.cat(trace, "ctf2/metadata", options="drift=+1000")


@pytest.mark.parametrize(
    ("value", "status", "words"),
    [
        ("kernal:+1", 1, "drift: no trace is in or below `kernal`"),
        ("host:1.5", 2, "parts per billion"),
        ("host:", 2, "parts per billion"),
        ("+100000001", 2, "up to 100000000"),
        ("+100000000,drift=host:+1", 1, "more than a tenth"),
        ("empty:+1", 1, "first event"),
    ],
)
def test_refusals(ctffs, tmp_path, value, status, words):
    ticks().write(tmp_path / "host/kernel")
    if "empty" in value:
        Host("e").trace("kernel").write(tmp_path / "empty")
    assert words in ctffs.run("ls", "-o", f"drift={value}", tmp_path, status=status).stderr.decode()
