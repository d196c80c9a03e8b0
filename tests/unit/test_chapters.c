/* Chapters, on synthetic traces that are large enough to be cut. */
#include "select/chapters.h"
#include "tests/unit/sample.h"

/* Events are a time, if there is a clock, and padding. A file is one packet. */
enum { EVENT_BYTES = 512 };

static const char metadata[] = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
			       "clock { name = c; };\n"
			       "stream { event.header := struct {\n"
			       "  integer { size = 64; %s } %s; }; };\n"
			       "event { name = e; fields := struct {\n"
			       "  integer { size = 8; encoding = UTF8; } padding[504]; }; };\n";

static const struct shape {
	uint32_t streams, events; /* a stream */
	uint64_t stream_step, stride; /* in time */
	bool clockless;
	bool keeps_few; /* only the first chapter has room for its blocks */
} shapes[] = {
	{ .streams = 3, .events = 9000, .stream_step = 1, .stride = 3 },
	{ .streams = 3, .events = 9000, .clockless = true },
	{ .streams = 3, .events = 9000 }, /* all keys are equal */
	{ .streams = 1, .events = 27000, .stride = 1 },
	{ .streams = 1000, .events = 3, .stream_step = 1, .stride = 1000 },
	{ .streams = 3, .events = 9000, .stream_step = 1, .stride = 3, .keeps_few = true },
	{ .streams = 3, .events = 9000, .keeps_few = true },
};

struct cut_trace {
	struct sample sample;
	struct selection *selection;
	const struct chapters *chapters;
};

static struct cut_trace cut_trace_create(struct shape shape)
{
	scratch_clear();
	AUTO_FREE char *text = xasprintf(metadata, shape.clockless ? "" : "map = clock.c.value;",
					 shape.clockless ? "other" : "timestamp");
	scratch_write("metadata", text, strlen(text));
	for (uint32_t stream = 0; stream < shape.streams; stream++) {
		AUTO_POINTER(uint8_t) file = xcalloc(shape.events, EVENT_BYTES);
		for (size_t i = 0; i < shape.events; i++) {
			uint64_t time = htole64(1 + stream * shape.stream_step + i * shape.stride);
			memcpy(file + i * EVENT_BYTES, &time, sizeof(time));
		}
		AUTO_FREE char *name = xasprintf("s%u", stream);
		scratch_write(name, file, (size_t)shape.events * EVENT_BYTES);
	}
	struct cut_trace trace = { .sample = sample_open(2) };
	if (shape.keeps_few)
		trace.sample.volume->context.most_chapter_blocks = 68;
	assert_ok(selection_create(trace.sample.trace_index,
				   &(struct criteria){ .from = INT64_MIN, .until = INT64_MAX },
				   &trace.selection));
	assert_ok(selection_chapters(trace.selection, &trace.chapters));
	return trace;
}

static void cut_trace_deinit(struct cut_trace *trace)
{
	selection_put(trace->selection);
	sample_deinit(&trace->sample);
}

START_TEST(chapters_give_each_event_once_and_in_order)
{
	AUTO(cut_trace) trace = cut_trace_create(shapes[_i]);
	ck_assert_uint_gt(trace.chapters->list.count, 1);
	ck_assert(!trace.selection->measured);
	AUTO(event_cursor) whole;
	AUTO(event_cursor) part;
	event_cursor_init(&whole, trace.selection, NULL);
	event_cursor_init(&part, trace.selection, NULL);
	event_cursor_start_all(&whole);
	uint64_t events = 0, bytes = 0, kept = 0;
	vector_for_each(chapter, &trace.chapters->list) {
		ck_assert_uint_le(chapter->input_bytes, 5 * MIB);
		events += chapter->event_count;
		bytes += chapter->input_bytes;
		size_t index = (size_t)(chapter - trace.chapters->list.items);
		kept += chapter->block_count;
		chapters_start_cursor(trace.chapters, index, NULL, 0, &part);
		while (event_cursor_next(&part)) {
			quiet_assert(event_cursor_next(&whole), "too many events");
			struct merge_pos got = event_cursor_pos(&part),
					 want = event_cursor_pos(&whole);
			quiet_assert(!merge_pos_compare(&got, &want), "another event");
		}
		assert_ok(event_cursor_finish(&part));
	}
	ck_assert(!event_cursor_next(&whole));
	ck_assert_uint_le(kept, trace.sample.volume->context.most_chapter_blocks);
	ck_assert_uint_eq(events, (uint64_t)shapes[_i].streams * shapes[_i].events);
	ck_assert_uint_eq(bytes, events * EVENT_BYTES);
}

START_TEST(many_streams_make_no_larger_chapters)
{
	AUTO(cut_trace) trace = cut_trace_create(
		(struct shape){ .streams = 400, .events = 100, .stream_step = 1, .stride = 400 });
	ck_assert_uint_ge(trace.chapters->list.count, 4);
	vector_for_each(chapter, &trace.chapters->list)
		ck_assert_uint_le(chapter->input_bytes, 6 * MIB);
}

START_TEST(appending_keeps_the_cuts)
{
	struct shape shape = shapes[0];
	AUTO_VECTOR(struct merge_pos) cuts = { 0 };
	for (shape.events = 5400; shape.events < 9000; shape.events += 1111) {
		AUTO(cut_trace) trace = cut_trace_create(shape);
		const struct chapter *chapters = trace.chapters->list.items;
		ck_assert_uint_ge(trace.chapters->list.count, cuts.count);
		for (size_t i = 0; i < cuts.count; i++)
			ck_assert_int_eq(
				merge_pos_compare(&chapters[i].range.begin, &cuts.items[i]), 0);
		while (cuts.count < trace.chapters->list.count)
			vector_push(&cuts, chapters[cuts.count].range.begin);
	}
	ck_assert_uint_ge(cuts.count, 4);
}

START_TEST(keys_are_found)
{
	AUTO(cut_trace) trace = cut_trace_create(shapes[0]);
	int64_t cut = trace.chapters->list.items[2].range.begin.key;
	size_t first, end;
	chapters_find(trace.chapters, cut + 1, cut + 2, &first, &end);
	ck_assert(first == 2 && end == 3);
	chapters_find(trace.chapters, cut, cut, &first, &end);
	ck_assert(first == 1 && end == 3);
	chapters_find(trace.chapters, cut + 1, cut, &first, &end);
	ck_assert_uint_eq(first, end);
}

void unit_add_tests(TCase *tests)
{
	add_table_test(tests, chapters_give_each_event_once_and_in_order, shapes);
	tcase_add_test(tests, many_streams_make_no_larger_chapters);
	tcase_add_test(tests, appending_keeps_the_cuts);
	tcase_add_test(tests, keys_are_found);
}
