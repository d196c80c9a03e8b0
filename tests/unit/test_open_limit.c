/* The limit on open spans, lowered so that a small synthetic trace passes it. */
#include <errno.h>

#include "tests/unit/sample.h"

enum { LIMIT = 1000 };
enum { JOB_BEGIN, JOB_END, STEP_BEGIN, STEP_END };

static const char metadata[] =
	"/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
	"clock { name = c; };\n"
	"stream { event.header := struct { integer { size = 8; } id;\n"
	"  integer { size = 8; map = clock.c.value; } timestamp; }; };\n"
	"event { name = job_begin; id = 0; }; event { name = job_end; id = 1; };\n"
	"event { name = step_begin; id = 2; }; event { name = step_end; id = 3; };\n";

/* One step, and then jobs, of which the last ends and @left_open do not. */
static struct sample open_jobs(size_t left_open)
{
	AUTO_BUFFER file = { 0 };
	buffer_append(&file, (uint8_t[]){ STEP_BEGIN, 1, STEP_END, 8 }, 4);
	for (size_t i = 0; i <= left_open; i++)
		buffer_append(&file, (uint8_t[]){ JOB_BEGIN, 10 }, 2);
	buffer_append(&file, (uint8_t[]){ JOB_END, 12 }, 2);
	scratch_clear();
	scratch_write("metadata", metadata, strlen(metadata));
	scratch_write("s", file.data, file.length);
	struct sample sample = sample_open(2);
	sample.volume->context.most_open_spans = LIMIT;
	return sample;
}

static bool has(const struct sample *sample, const char *path, const char *text)
{
	AUTO_BUFFER bytes = { 0 };
	assert_ok(write_all_into(sample->volume, path, UINT64_MAX, &bytes));
	return bytes.length && memmem(bytes.data, bytes.length, text, strlen(text));
}

START_TEST(as_many_as_the_limit_are_read)
{
	AUTO_SAMPLE sample = open_jobs(LIMIT);
	ck_assert(has(&sample, "spans/job_begin..job_end.jsonl", "\"duration_ns\":2,"));
	ck_assert(has(&sample, "profile/spans.jsonl", "\"unfinished\":1000,"));
	ck_assert(!has(&sample, "profile/timeline.pftrace", "left out"));
	ck_assert(!has(&sample, ".ctffs/log", "limit"));
}

static const char *const refused[] = { "spans/job_begin..job_end.csv",
				       "spans/job_begin..job_end.parquet",
				       "spans/open/job_begin..job_end.csv" };

START_TEST(one_more_refuses_only_its_table)
{
	AUTO_SAMPLE sample = open_jobs(LIMIT + 1);
	AUTO_BUFFER bytes = { 0 };
	for (int attempt = 0; attempt < 2; attempt++) {
		struct error *err = write_all_into(sample.volume, refused[_i], UINT64_MAX, &bytes);
		ck_assert(err && err->code == EFBIG);
		assert_fails(err, "spans/job_begin..job_end: more than the limit of 1000 spans");
	}
	ck_assert(has(&sample, "spans/step_begin..step_end.jsonl", "\"duration_ns\":7,"));
	ck_assert(has(&sample, "events/job_end.txt", "job_end"));
}

START_TEST(the_profile_goes_on_and_says_so)
{
	AUTO_SAMPLE sample = open_jobs(LIMIT + 1);
	ck_assert(has(&sample, "profile/spans.csv", "\nstep_begin..step_end,step,1,7,"));
	ck_assert(!has(&sample, "profile/spans.csv", "job"));
	ck_assert(has(&sample, ".ctffs/log", "goes on without spans/job_begin..job_end"));
}

START_TEST(the_timeline_goes_on_and_says_so)
{
	AUTO_SAMPLE sample = open_jobs(LIMIT + 1);
	ck_assert(has(&sample, "profile/timeline.pftrace", "step_begin..step_end"));
	ck_assert(has(&sample, "profile/timeline.pftrace", "left out: it passes a limit"));
	ck_assert(has(&sample, ".ctffs/log", "goes on without spans/job_begin..job_end"));
}

START_TEST(indexing_goes_on_and_says_so)
{
	AUTO_SAMPLE sample = open_jobs(LIMIT + 1);
	assert_ok(volume_index(sample.volume));
	ck_assert(has(&sample, ".ctffs/log", "goes on without spans/job_begin..job_end"));
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, as_many_as_the_limit_are_read);
	add_table_test(tests, one_more_refuses_only_its_table, refused);
	tcase_add_test(tests, the_profile_goes_on_and_says_so);
	tcase_add_test(tests, indexing_goes_on_and_says_so);
	tcase_add_test(tests, the_timeline_goes_on_and_says_so);
}
