/* Whether a trace lacks streams, by the files that it has. */
#include "paths/volume_private.h"
#include "tests/fuzz/scratch.h"
#include "tests/unit/unit.h"

static const char metadata[] = "/* CTF 1.8 */ typealias integer { size = 8; } := byte;"
			       "trace { major = 1; minor = 8; byte_order = le;"
			       "  uuid = \"00000000-0000-0000-0000-000000000001\";"
			       "  packet.header := struct { byte stream_instance_id; }; };"
			       "env { tracer_name = \"%s\"; }; clock { name = c; };"
			       "typealias integer { size = 64; map = clock.c.value; } := stamp;"
			       "stream { packet.context := struct { stamp timestamp_begin; }; };"
			       "event { name = e; fields := struct { byte n; }; };";

/* In @files, NAME=N is a file of stream N, and any other name is an empty file. */
static const struct {
	bool lacks_streams;
	const char *files;
	const char *operand, *tracer;
} cases[] = {
	{ false, "c_0=0 c_1=1 index/c_0.idx index/c_1.idx" },
	{ true, "c_0=0 index/c_0.idx index/c_1.idx" },
	{ true, "c_0=0 c_2=2" },
	{ true, "c_1=1 c_2=2" },
	{ true, "c_0=0 c_2 c_3=3" },
	{ true, "c_0=0 c_1=1 d_1=7" },
	{ false, "c_0=0 c_1 c_2=2" },
	{ false, "c_0=0 c_2=2", .tracer = "barectf" },
	/* Rotated files. */
	{ false, "c_0_1=0 c_0_3=0 c_1_0 c_2_5=2" },
	{ true, "c_0_0=0 c_0_1=0 c_2_0=2" },
	/* Chunks. */
	{ false, "a/c_0=0 a/c_1=1 b/c_0=0 b/index/c_1.idx c/c_0=0 c/c_1=1" },
	{ true, "a/c_0=0 a/c_1=1 b/c_0=0 b/index/c_1.idx" },
	{ true, "a/c_0=0 a/index/c_1.idx b/c_0=0 b/c_1=1" },
	/* One file as the operand. */
	{ true, "c_0=0 c_1=1", "c_0" },
	{ false, "c_0=0 c_1", "c_0" },
};

static void write_files(const char *list, const char *tracer)
{
	AUTO_FREE char *text = xasprintf(metadata, tracer);
	AUTO_FREE char *words = xstrdup(list);
	char time = 0;
	for (char *rest = words, *word; (word = strtok_r(rest, " ", &rest));) {
		const char *name = strsep(&word, "=");
		const char packet[10] = { (char)(word ? *word - '0' : 0), ++time };
		scratch_write(name, packet, word ? sizeof(packet) : 0);
		AUTO_FREE char *beside =
			xasprintf("%.*smetadata", (int)(basename(name) - name), name);
		if (word)
			scratch_write(beside, text, strlen(text));
	}
}

START_TEST(the_files_tell_whether_streams_are_lacking)
{
	scratch_clear();
	write_files(cases[_i].files, cases[_i].tracer ? cases[_i].tracer : "lttng-modules");
	AUTO_FREE char *path =
		xasprintf("%s/%s", scratch_path(), cases[_i].operand ? cases[_i].operand : "");
	struct volume *volume;
	assert_ok(volume_open(&(struct volume_options){ path, .no_index = true, .threads = 1 },
			      &volume));
	const struct trace_set *trace_set = volume->latest.snapshot->trace_set;
	ck_assert_uint_eq(trace_set->traces.count, 1);
	ck_assert_uint_gt(trace_set->streams.count, 0);
	ck_assert_msg(trace_set->traces.items[0]->lacks_streams == cases[_i].lacks_streams, "%s",
		      cases[_i].files);
	volume_close(volume);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_files_tell_whether_streams_are_lacking, 0,
			    ARRAY_SIZE(cases));
}
