/* ctf2/, and the rewriting of packets. */
#include "convert/rewrite.h"
#include "tests/unit/sample.h"

#define EVENTS 10 /* a packet */

static struct buffer read_ctf2(const struct sample *sample, const char *directory, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/ctf2/%s", directory, name);
	struct buffer bytes = { 0 };
	assert_ok(write_all_into(sample->volume, path, UINT64_MAX, &bytes));
	return bytes;
}

/* A directory, and the window that its ctf2/ holds. */
static const struct {
	const char *directory, *window;
	bool gzip;
} cuts[] = {
	{ ".", "time/...txt" },
	{ ".", "time/...txt", SAMPLE_CAN_GZIP },
	{ "time/15us..21us", "time/15us..21us.txt" },
	{ "time/19us..20us", "time/19us..20us.txt", SAMPLE_CAN_GZIP },
	{ "time/40us..", "time/40us...txt" },
};

START_TEST(a_copy_has_the_events_of_its_window)
{
	struct sample sample = sample_create((struct sample_shape){ 1, 5, EVENTS, cuts[_i].gzip });
	AUTO_FREE char *expected = sample_cat(&sample, cuts[_i].window);
	AUTO_BUFFER metadata = read_ctf2(&sample, cuts[_i].directory, "metadata");
	AUTO_BUFFER data = read_ctf2(&sample, cuts[_i].directory, "cpu0");
	sample_deinit(&sample);

	scratch_write("metadata", metadata.data, metadata.length);
	scratch_write("cpu0", data.data, data.length);
	AUTO_SAMPLE copy = sample_open(1);
	const struct packet_list *list = &copy.trace_index->stream_indexes[0].list;
	ck_assert_int_eq(list->schema->class->dialect, DIALECT_CTF_2);
	ck_assert(!rewrite_may_be_needed(list->schema));
	AUTO_FREE char *text = sample_cat(&copy, "all/events.txt");
	AUTO_FREE char *problems = sample_cat(&copy, "info/problems.txt");
	ck_assert(*text && streq(text, expected));
	ck_assert_str_eq(problems, "");
}

START_TEST(uncut_plain_packets_are_kept_byte_for_byte)
{
	AUTO_SAMPLE sample = sample_create((struct sample_shape){ 1, 3, EVENTS });
	AUTO_BUFFER expected = { 0 };
	for (uint32_t first = 0; first < 3 * EVENTS; first += EVENTS)
		sample_put_packet(&expected, first, EVENTS, 1, false);
	AUTO_BUFFER data = read_ctf2(&sample, ".", "cpu0");
	ck_assert_uint_eq(data.length, expected.length);
	ck_assert_mem_eq(data.data, expected.data, data.length);
}

START_TEST(reads_may_start_anywhere_in_rewritten_packets)
{
	AUTO_SAMPLE sample = sample_create((struct sample_shape){ 1, 3, EVENTS, SAMPLE_CAN_GZIP });
	AUTO_BUFFER whole = read_ctf2(&sample, ".", "cpu0");
	AUTO_CONTENT content = NULL;
	assert_ok(volume_open_file(sample.volume, "ctf2/cpu0", &content));
	ck_assert_uint_eq(content->size, whole.length);
	AUTO_FREE char *bytes = xmalloc(whole.length);
	for (size_t offset = whole.length; offset--;) {
		assert_ok(content_read(content, offset, whole.length - offset, bytes));
		ck_assert_mem_eq(bytes, whole.data + offset, whole.length - offset);
	}
}

void unit_add_tests(TCase *tests)
{
	add_table_test(tests, a_copy_has_the_events_of_its_window, cuts);
	tcase_add_test(tests, uncut_plain_packets_are_kept_byte_for_byte);
	tcase_add_test(tests, reads_may_start_anywhere_in_rewritten_packets);
}
