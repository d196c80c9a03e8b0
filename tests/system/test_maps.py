"""-o maps= and info/symbols, on synthetic traces whose binaries do not exist."""

import pytest

from support.script import Script, pick

CALLS, PROGRAM, PLUGIN = "spans/calls", 0x10000, 0x20000


def first_chunk(directory, contexts="vpid vtid"):
    """Two processes have different programs at one address, and the first loads a plug-in."""
    script = Script(contexts=contexts)
    for time, pid, path in (10, 100, "/none/one"), (20, 200, "/none/two"):
        script(time, "lttng_ust_statedump:start", pid, n=0)
        script(time + 1, "lttng_ust_statedump:bin_info", pid, baddr=PROGRAM, memsz=99, path=path)
        script(time + 2, "lttng_ust_statedump:end", pid, n=0)
    script(30, "lttng_ust_lib:load", 100, baddr=PLUGIN, memsz=99, path="/none/plugin.so")
    script.flush(1000)
    script.write(directory)
    return directory


def later_chunk(directory, begin, contexts="vpid vtid", host="box"):
    script = Script(contexts=contexts)
    script.trace.env, script.ended = script.trace.env | {"hostname": host}, begin
    for time, pid, base in (2000, 200, PROGRAM), (2010, 100, PROGRAM), (2020, 100, PLUGIN):
        script(time, "lttng_ust_cyg_profile:func_entry", pid, addr=base + 1, call_site=base + 9)
        script(time + 1, "lttng_ust_cyg_profile:func_exit", pid, addr=base + 1, call_site=base + 9)
    script.flush()
    script.stream.packets[0].values["packet_seq_num"] = 1
    return script.write(directory)


@pytest.mark.parametrize(
    "begin, more, plugin",
    [(1000, "", "plugin.so+0x1"), (1000, ",shift=-1s", "plugin.so+0x1"), (1500, "", "0x20001")],
)
def test_a_plugin_is_named_only_if_no_time_lies_between(ctffs, tmp_path, begin, more, plugin):
    options = f"maps={first_chunk(tmp_path / 'first')}{more}"
    found = pick(ctffs, later_chunk(tmp_path / "later", begin), CALLS, "name", options=options)
    assert found == [("two+0x1",), ("one+0x1",), (plugin,)]


@pytest.mark.parametrize("differs", [{"host": "other"}, {"contexts": "vtid"}])
def test_no_program_is_guessed(ctffs, tmp_path, differs):
    options = f"maps={first_chunk(tmp_path / 'first')}"
    later = later_chunk(tmp_path / "later", 1000, **differs)
    assert pick(ctffs, later, CALLS, "name", options=options)[:2] == [("0x10001",)] * 2


def test_symbols_lists_an_address_whether_or_not_it_has_a_name(ctffs, tmp_path):
    first, later = first_chunk(tmp_path / "first"), later_chunk(tmp_path / "later", 1500)
    columns = "pid address name offset binary"
    assert pick(ctffs, later, "info/symbols", columns, options=f"maps={first}") == [
        (100, PROGRAM + 9, "one+0x9", None, "/none/one"),
        (100, PLUGIN + 9, None, None, None),
        (200, PROGRAM + 9, "two+0x9", None, "/none/two"),
    ]
    assert pick(ctffs, later, "info/symbols", "name") == [(None,)] * 3
    assert "symbols.csv" not in ctffs.ls(first, "info")
    assert b"-t ip" in ctffs.run("cat", first, "info/symbols.csv", status=1).stderr


def test_sizes_that_an_old_tracer_rounds_up_end_at_the_next_library(ctffs, tmp_path):
    """LTTng-UST 2.8, whose events have no has_build_id."""
    script = Script()
    for time, base, path in (1, 0x2000, "/none/high"), (2, 0x1000, "/none/low"):
        script(time, "lttng_ust_statedump:bin_info", 100, baddr=base, memsz=2**22, path=path)
    for address in 0x1001, 0x2001:
        script(address, "mark", 100, call_site=address)
    found = pick(ctffs, script.write(tmp_path), "info/symbols", "name")
    assert found == [("low+0x1",), ("high+0x1",)]
