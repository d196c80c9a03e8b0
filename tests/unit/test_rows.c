/* Rows as text and under tests, against events/; and the work that Parquet does. All synthetic. */
#include "parquet/parquet.h"
#include "rows/row_filter.h"
#include "rows/row_text.h"
#include "rows/table_rows.h"
#include "tests/unit/sample.h"

/* Any noise is a run of these events. The two classes disagree on `mixed`. */
static const char metadata[] =
	"/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
	"typealias integer { size = 8; } := u8;\n"
	"typealias integer { size = 8; encoding = UTF8; } := letter;\n"
	"typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := real;\n"
	"stream { event.header := struct { integer { size = 1; } id; }; };\n"
	"event { name = e; id = 0; fields := struct {\n"
	"  integer { size = 64; signed = true; } big; integer { size = 64; } huge; real ratio;\n"
	"  letter few[3]; letter many[40]; integer { size = 8; signed = true; } mixed;\n"
	"  enum : u8 { low = 0 ... 99, \"a,b\" = 90 ... 150 } state; }; };\n"
	"event { name = e; id = 1; fields := struct {\n"
	"  integer { size = 2; align = 8; } n; real reals[n]; letter words[2][2]; letter "
	"mixed[2];\n"
	"  enum : u8 { a = 0 ... 127, b = 128 ... 255 } tag;\n"
	"  variant <tag> { u8 a; letter b[2]; } either; }; };\n";

static struct sample noise_create(void)
{
	scratch_clear();
	scratch_write("metadata", metadata, strlen(metadata));
	uint8_t noise[20000];
	uint64_t seed = 0;
	for (size_t i = 0; i < sizeof(noise); i++) {
		uint64_t random = unit_random(&seed);
		/* Stretches of letters, so that long strings are sometimes plain. */
		noise[i] = (uint8_t)(i / 500 % 2  ? 'a' + random % 26
				     : random % 5 ? random >> 8
						  : '"');
	}
	scratch_write("s,1", noise, sizeof(noise));
	return sample_open(2);
}

static struct row_source *rows_of(const struct sample *sample, const char *name)
{
	AUTO_SELECTION selection = NULL;
	assert_ok(selection_create(sample->trace_index,
				   &(struct criteria){ .from = INT64_MIN, .until = INT64_MAX },
				   &selection));
	struct row_source *source;
	assert_ok(table_rows_create(
		selection, catalog_find_table(sample->trace_index->trace_set->catalog, name),
		&source));
	return source;
}

/* Through a file, whose size is measured without rendering. The caller frees it. */
static char *print_rows(const struct sample *sample, struct row_source *source, enum style style)
{
	struct part_file *file;
	assert_ok(part_file_create(row_text_parts(source, style), &sample->volume->read_cache,
				   &file));
	char *text = xcalloc(part_file_size(file) + 1, 1);
	assert_ok(part_file_read(file, 0, part_file_size(file), text));
	part_file_destroy(file);
	return text;
}

static void assert_same_text(const char *got, const char *want)
{
	size_t at = 0;
	while (got[at] && got[at] == want[at])
		at++;
	ck_assert_msg(got[at] == want[at], "at %zu: `%.40s`, not `%.40s`", at, got + at, want + at);
}

START_TEST(cells_are_those_of_events)
{
	AUTO_SAMPLE sample = noise_create();
	AUTO_FREE char *want = sample_cat(&sample, _i ? "events/e.tsv" : "events/e.csv");
	AUTO_FREE char *got =
		print_rows(&sample, rows_of(&sample, "e"), _i ? STYLE_TSV : STYLE_CSV);
	ck_assert_uint_gt(strlen(want), 20000);
	assert_same_text(got, want);
}

static const char *const tests_on_columns[] = {
	"big:lt:0",	  "huge:gt:0x7fffffffffffffff",
	"ratio:ge:0.5",	  "few:glob:*a*",
	"mixed:gt:97",	  "state_label:eq:low|a%2Cb",
	"reals:eq:[]",	  "either:glob:*b*",
	"stream:glob:s*", "n:ne:1,2",
};

START_TEST(tests_pick_the_same_rows)
{
	AUTO_SAMPLE sample = noise_create();
	AUTO_FREE char *path = xasprintf("where/%s/events/e.csv", tests_on_columns[_i]);
	AUTO_FREE char *want = sample_cat(&sample, path);
	struct row_source *source = rows_of(&sample, "e");
	assert_ok(row_source_filter(&source, &tests_on_columns[_i], 1));
	AUTO_FREE char *got = print_rows(&sample, source, STYLE_CSV);
	ck_assert_msg(strchr(want, '\n')[1], "no row passes");
	assert_same_text(got, want);
}

START_TEST(bad_tests_are_refused)
{
	AUTO_SAMPLE sample = noise_create();
	struct row_source *source = rows_of(&sample, "e");
	assert_fails(row_source_filter(&source, (const char *[]){ "other:eq:1" }, 1), "`other`");
	assert_fails(row_source_filter(&source, (const char *[]){ "big:eq:x" }, 1), "`big` holds");
	assert_fails(row_source_filter(&source, (const char *[]){ "n:eq:1", "n" }, 2), "COLUMN:OP");
	row_source_destroy(source);
}

START_TEST(json_lines_are_flat_and_values_outlive_a_copy)
{
	AUTO_BUFFER list = { 0 };
	struct datum element = datum_string("\"");
	datum_list_put(&list, &element);
	datum_list_put(&list, &element);
	const struct datum row[] = {
		datum_name(1),
		datum_signed(INT64_MIN),
		datum_bool(true),
		DATUM_NONE,
		datum_string("=a\tb"),
		datum_bytes(DATUM_JSON, "{\"x\":1}", 7),
		datum_bytes(DATUM_BINARY, "\0\xff", 2),
		{ .number = 0x7c00, .type = DATUM_FLOAT, .bits = 16 },
		{ .bytes = (uint8_t *)list.data,
		  .size = (uint32_t)list.length,
		  .type = DATUM_LIST,
		  .element_type = DATUM_TEXT },
	};
	struct row_column columns[ARRAY_SIZE(row)] = { { .names = (const char *[]){ "x", "y" },
							 .name_count = 2 } };
	for (size_t i = 0; i < ARRAY_SIZE(row); i++)
		columns[i].name = &"a\0b\0c\0d\0e\0f\0g\0h\0i"[2 * i];
	AUTO_BUFFER record = { 0 };
	datums_encode(&record, row, ARRAY_SIZE(row));
	struct datum copy[ARRAY_SIZE(row)];
	struct varint_reader in = varint_reader(record.data, record.length);
	datums_decode(&in, copy, ARRAY_SIZE(row));

	struct row_printer *printer = row_printer_create(columns, ARRAY_SIZE(row), STYLE_JSON);
	AUTO_BUFFER line = { 0 };
	row_printer_put_header(printer, &line);
	row_printer_put(printer, copy, &line);
	ck_assert_str_eq(buffer_string(&line),
			 "{\"a\":\"y\",\"b\":-9223372036854775808,\"c\":true,\"d\":null,"
			 "\"e\":\"=a\\tb\",\"f\":{\"x\":1},\"g\":\"00ff\",\"h\":\"inf\","
			 "\"i\":[\"\\\"\",\"\\\"\"]}\n");
	AUTO_BUFFER scratch = { 0 };
	ck_assert_uint_eq(row_printer_measure(printer, row, &scratch), line.length);
	row_printer_destroy(printer);
}

START_TEST(a_footer_costs_neither_rows_nor_text)
{
	AUTO_SAMPLE sample =
		sample_create((struct sample_shape){ .streams = 2, .packets = 3, .events = 50 });
	const struct index_context *context = sample.trace_index->context;
	for (int time = 0; time < 2; time++) {
		AUTO_CONTENT content = NULL;
		assert_ok(volume_open_file(sample.volume, "parquet/note.parquet", &content));
		char end[100];
		assert_ok(content_read(content, content->size - sizeof(end), sizeof(end), end));
		ck_assert_mem_eq(end + sizeof(end) - 4, "PAR1", 4);
		ck_assert_uint_eq(context->parts_measured, 1);
		ck_assert_uint_eq(context->parts_rendered, 0);
	}
	ck_assert_ptr_null(sample.trace_index->stream_indexes[0].units.items[0].lengths);
	free(sample_cat(&sample, "events/tick.csv"));
	ck_assert_uint_eq(context->parts_measured, 1);
}

START_TEST(tables_that_are_read_in_order_share_walks)
{
	scratch_clear();
	AUTO_BUFFER text = { 0 };
	buffer_puts(&text, "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
			   "typealias integer { size = 8; } := u8;\n"
			   "stream { event.header := struct { u8 id; }; };\n");
	for (int id = 2; id < 8; id++)
		buffer_printf(&text,
			      "event { name = f%d; id = %d; fields := struct { %s x; }; };\n", id,
			      id, id % 2 ? "u8" : "string");
	scratch_write("metadata", text.data, text.length);
	scratch_write("s", "\2a\0\3b\4cd\0\5e\6\0\7f\7g\6h\0", 20);
	AUTO_BUFFER alone = { 0 };
	AUTO_BUFFER in_order = { 0 };
	AUTO_SAMPLE sample = sample_open(1);
	for (int id = 2; id < 8; id++) {
		AUTO_FREE char *path = xasprintf("parquet/f%d.parquet", id);
		AUTO_SAMPLE fresh = sample_open(1);
		fresh.trace_index->context->saved_events.limit = 0;
		assert_ok(write_all_into(fresh.volume, path, UINT64_MAX, &alone));
		assert_ok(write_all_into(sample.volume, path, UINT64_MAX, &in_order));
		ck_assert_uint_eq(alone.length, in_order.length);
		ck_assert(!memcmp(alone.data, in_order.data, alone.length));
		ck_assert_uint_eq(sample.trace_index->context->saved_events.by_key.count,
				  id < 4 ? 0 : 7 - id);
	}
	ck_assert_uint_eq(sample.trace_index->context->parts_measured, 3);
}

/* Takes the times of @left rows, and checks that they follow each other. */
struct range_sink {
	struct row_sink sink;
	uint32_t next, left;
};

static bool take_in_range(struct row_sink *sink, const struct datum *row)
{
	struct range_sink *own = CONTAINER_OF(sink, struct range_sink, sink);
	ck_assert_int_eq((int64_t)row[COLUMN_TIME].number,
			 sample_time(own->next++ * SAMPLE_CLASSES));
	return --own->left;
}

START_TEST(row_groups_of_one_chapter_share_a_walk)
{
	AUTO_SAMPLE sample =
		sample_create((struct sample_shape){ .streams = 30, .packets = 1, .events = 30 });
	struct row_source *source = rows_of(&sample, "tick");
	ck_assert_uint_eq(source->part_count, 1);
	for (uint32_t first = 0; first < 300; first += 100) {
		struct range_sink range = {
			{ take_in_range, .shares_part = true, .rows_to_skip = first }, first, 100
		};
		assert_ok(source->ops->produce(source, 0, &range.sink));
		ck_assert_uint_eq(range.left, 0);
		/* The events wait for the next group, and go with the last. */
		ck_assert_uint_eq(sample.trace_index->context->saved_events.by_key.count,
				  first < 200);
	}
	row_source_destroy(source);
}

/* A source whose one row is another each time. */
struct changing_source {
	struct row_source source;
	const char *const *next;
};

static struct error *produce_next(const struct row_source *source, size_t part,
				  struct row_sink *sink)
{
	(void)part;
	const char *text = *CONTAINER_OF(source, struct changing_source, source)->next++;
	struct datum value = text ? datum_string(text) : DATUM_NONE;
	sink->take(sink, &value);
	return NULL;
}

static uint64_t any_key(const struct row_source *source, size_t part)
{
	return source->column_count + part;
}

static void leave(struct row_source *source)
{
	(void)source;
}

static const char *const changes[][2] = {
	{ "short", "a good deal longer than it was" }, { "longer", "" }, { NULL, "x" }, { "", NULL }
};

START_TEST(rows_that_changed_are_an_error)
{
	static const struct row_source_ops ops = { .produce = produce_next,
						   .part_key = any_key,
						   .destroy = leave };
	AUTO_SAMPLE sample = noise_create();
	struct changing_source changing = {
		.source = { .ops = &ops,
			    .trace_index = sample.trace_index,
			    .columns = &(struct row_column){ .name = "s", .type = ROW_TEXT },
			    .column_count = 1,
			    .part_count = 1 },
		.next = changes[_i],
	};
	struct parts *parts;
	assert_ok(parquet_parts(&changing.source, &parts));
	AUTO_BUFFER out = { 0 };
	assert_fails(parts->ops->render(parts, 0, &out), "no longer matches");
	parts_destroy(parts);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, cells_are_those_of_events, 0, 2);
	add_table_test(tests, tests_pick_the_same_rows, tests_on_columns);
	tcase_add_test(tests, bad_tests_are_refused);
	tcase_add_test(tests, json_lines_are_flat_and_values_outlive_a_copy);
	tcase_add_test(tests, a_footer_costs_neither_rows_nor_text);
	tcase_add_test(tests, tables_that_are_read_in_order_share_walks);
	tcase_add_test(tests, row_groups_of_one_chapter_share_a_walk);
	add_table_test(tests, rows_that_changed_are_an_error, changes);
}
