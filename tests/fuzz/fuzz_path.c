/* The input is a path in the tree of two small synthetic traces, which stay open between runs. */
#include <errno.h>

#include "tests/fuzz/fuzz.h"

static const char metadata[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 8; } := u8;\n"
	"trace { major = 1; minor = 8; byte_order = le; };\n"
	"clock { name = c; freq = 10; offset_s = 1700006395; absolute = true; };\n"
	"stream {\n"
	"  packet.context := struct { u8 cpu_id; };\n"
	"  event.header := struct { u8 id; integer { size = 8; map = clock.c.value; } timestamp; "
	"};\n"
	"};\n"
	"event { name = tick; id = 0; fields := struct {\n"
	"  integer { size = 8; signed = true; } n; enum : u8 { off, on, busy = 1 ... 5 } state;\n"
	"}; };\n"
	"event { name = \"app:note/1\"; id = 1; fields := struct {\n"
	"  string words; floating_point { exp_dig = 8; mant_dig = 24; align = 8; } ratio;\n"
	"  struct { u8 x; } at; u8 pair[2];\n"
	"}; };\n"
	"event { name = never; id = 2; fields := struct { string n; }; };\n"
	"event { name = sched_switch; id = 3; fields := struct { u8 prev_tid, next_tid; }; };\n"
	"event { name = sched_waking; id = 4; fields := struct { u8 tid; }; };\n";

/* The trace runs past midnight. */
static void write_stream(const char *name, char cpu)
{
	AUTO_BUFFER data = { 0 };
	buffer_putc(&data, cpu);
	for (int n = 0; n < 6; n++) {
		char time = (char)(n * 20 + cpu);
		buffer_append(&data, (char[]){ (char)(n % 2), time }, 2);
		if (n % 2)
			buffer_append(&data, "a, \"b\"\n\0\0\0\xc0\x3f\7\1\2", 15);
		else
			buffer_append(&data, (char[]){ (char)(n - 2), (char)n }, 2);
		char thread = (char)(cpu * 2 + 1 + n % 2), next = (char)(cpu * 2 + 2 - n % 2);
		buffer_append(&data, (char[]){ 4, time, next, 3, time, thread, next }, 7);
	}
	scratch_write(name, data.data, data.length);
}

static void write_metadata(const char *name, const char *host)
{
	AUTO_FREE char *text = xasprintf("%senv { hostname = \"%s\"; };\n", metadata, host);
	scratch_write(name, text, strlen(text));
}

static struct volume *open_traces(void)
{
	write_metadata("kernel/metadata", "box");
	write_stream("kernel/cpu0", 0);
	write_stream("kernel/cpu1", 1);
	write_metadata("ust/uid/metadata", "far/away");
	write_stream("ust/uid/s.txt", 2);
	struct volume *volume = scratch_open_tiny(NULL, 16, false);
	REQUIRE(volume, "the fixed traces are refused");
	return volume;
}

/* Nothing is wrong with the traces, so only the name can be at fault. */
static bool is_bad_name(struct volume *volume, const char *path, struct error *err)
{
	if (!err)
		return false;
	REQUIRE(err->code == ENOENT || err->code == ENOTDIR || err->code == EINVAL ||
			err->code == ENAMETOOLONG,
		"%s: %s", path, err->message);
	volume_log(volume, path, err);
	return refused(err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct volume *volume;
	if (!volume)
		volume = open_traces();

	AUTO_FREE char *path = xstrndup(size ? (const char *)data : "", size);
	struct entry_kind kind;
	if (is_bad_name(volume, path, volume_lookup(volume, path, &kind)))
		return 0;
	/* A lookup leaves some faults, such as a time on several days, for later. */
	AUTO_LISTING listing = { 0 };
	AUTO_CONTENT content = NULL;
	struct error *err = kind.is_directory ? volume_list(volume, path, &listing)
					      : volume_open_file(volume, path, &content);
	if (is_bad_name(volume, path, err) || kind.is_volatile)
		return 0;
	AUTO_LISTING again = { 0 };
	AUTO_BUFFER text = { 0 };
	if (kind.is_directory)
		check_directory(volume, path, &again);
	else
		check_file(volume, path, &text);
	return 0;
}
