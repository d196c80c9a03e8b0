/* The containers, text helpers and threads of src/base. */
#include <errno.h>
#include <stdatomic.h>

#include "base/heap.h"
#include "base/histogram.h"
#include "base/interrupt.h"
#include "base/merge_sort.h"
#include "base/name.h"
#include "base/pool.h"
#include "base/problems.h"
#include "base/utf8.h"
#include "base/varint.h"
#include "tests/unit/unit.h"

START_TEST(map_agrees_with_an_array)
{
	AUTO_MAP map = { 0 };
	void *values[500] = { 0 };
	size_t count = 0;
	uint64_t seed = 1;
	for (uintptr_t step = 1; step < 10000; step++) {
		size_t key = unit_random(&seed) % ARRAY_SIZE(values);
		ck_assert_ptr_eq(map_find(&map, &key, sizeof(key)), values[key]);
		count -= values[key] != NULL;
		values[key] = step % 3 ? (void *)step : NULL;
		count += values[key] != NULL;
		if (values[key])
			*map_slot(&map, &key, sizeof(key)) = values[key];
		else
			map_remove(&map, &key, sizeof(key));
		ck_assert_uint_eq(map.count, count);
	}
}

START_TEST(map_slots_stay_put_as_it_grows)
{
	AUTO_MAP map = { 0 };
	void **slot = map_slot(&map, "", 0);
	for (int i = 0; i < 1000; i++)
		map_slot(&map, &i, sizeof(i));
	ck_assert_ptr_eq(map_slot(&map, "", 0), slot);
}

START_TEST(claimed_names_are_distinct)
{
	static const char *const claims[][2] = {
		{ "a", "a" }, { "a_3", "a_3" }, { "a", "a_2" }, { "a", "a_4" }, { "a_2", "a_2_2" },
	};
	AUTO_MAP map = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
		AUTO_FREE char *name = map_claim_name(&map, claims[i][0]);
		ck_assert_str_eq(name, claims[i][1]);
	}
}

START_TEST(heap_orders_by_key_then_rank)
{
	AUTO_HEAP heap = { 0 };
	uint64_t seed = 2;
	size_t count = 100, taken = 0;
	for (size_t rank = 0; rank < count; rank++)
		heap_push(&heap,
			  (struct heap_entry){ (int64_t)(unit_random(&seed) % 20) - 9, rank });
	for (struct heap_entry last = { INT64_MIN }; heap.entries.count;) {
		struct heap_entry top = heap.entries.items[0];
		ck_assert(top.key > last.key || (top.key == last.key && top.rank > last.rank));
		last = top;
		if (unit_random(&seed) % 2) {
			heap_replace_top(&heap, (struct heap_entry){ top.key + 3, top.rank });
			continue;
		}
		heap_pop(&heap);
		taken++;
	}
	ck_assert_uint_eq(taken, count);
}

/* Runs of very different lengths, some empty, with many equal keys. */
START_TEST(merged_runs_are_sorted_and_stable)
{
	enum { MOST_RUNS = 20, LONGEST = 200 };
	static struct sort_item items[MOST_RUNS * LONGEST], spare[MOST_RUNS * LONGEST];
	uint32_t ends[MOST_RUNS], count = 0;
	uint64_t seed = (uint64_t)_i + 1;
	for (int run = 0; run < _i; run++) {
		int64_t key = run % 3 ? -20 : INT64_MIN;
		for (uint64_t left = unit_random(&seed) % (run % 2 ? 3 : LONGEST); left--;
		     count++) {
			items[count] = (struct sort_item){ key, count };
			key = MAX(key, -20) + (int64_t)(unit_random(&seed) % 3);
		}
		ends[run] = count;
	}
	const struct sort_item *merged = merge_runs(items, spare, ends, (size_t)_i);
	uint64_t sum = 0;
	for (uint32_t i = 0; i < count; i++) {
		sum += merged[i].index + 1;
		ck_assert(!i || merged[i - 1].key < merged[i].key ||
			  (merged[i - 1].key == merged[i].key &&
			   merged[i - 1].index < merged[i].index));
	}
	ck_assert_uint_eq(sum, (uint64_t)count * (count + 1) / 2);
}

START_TEST(varints_read_back)
{
	AUTO_BUFFER out = { 0 };
	varint_put(&out, 624485);
	ck_assert_str_eq(buffer_string(&out), "\xe5\x8e\x26");
	for (unsigned int bits = 1; bits <= 64; bits++) {
		varint_put(&out, low_mask(bits));
		varint_put(&out, low_mask(bits) + 1);
	}
	varint_put_string(&out, "whole");
	varint_put_string(&out, "cut short");

	struct varint_reader in = varint_reader(out.data + 3, out.length - 3 - strlen(" short"));
	for (unsigned int bits = 1; bits <= 64; bits++) {
		ck_assert_uint_eq(varint_get(&in), low_mask(bits));
		ck_assert_uint_eq(varint_get(&in), low_mask(bits) + 1);
	}
	AUTO_FREE char *whole = varint_get_string(&in);
	AUTO_FREE char *cut = varint_get_string(&in);
	ck_assert_str_eq(whole, "whole");
	ck_assert_str_eq(cut, "cut");
	ck_assert(!varint_more(&in) && varint_get(&in) == 0);
}

static char *escaped(const char *text)
{
	struct buffer out = { 0 };
	name_escape(&out, text, strlen(text));
	return buffer_take(&out);
}

static const char *const names[][2] = {
	{ "ros2:a.b-c é", "ros2:a.b-c é" },
	{ "a/b%c=d", "a%2Fb%25c%3Dd" },
	{ "..", "%2E." },
	{ "-rf", "%2Drf" },
	{ "\n\x7f", "%0A%7F" },
	{ "", "%00" },
};

START_TEST(names_are_one_component)
{
	AUTO_FREE char *name = escaped(names[_i][0]);
	ck_assert_str_eq(name, names[_i][1]);
}

START_TEST(long_names_are_cut_between_characters_and_stay_distinct)
{
	AUTO_BUFFER text = { 0 };
	for (int i = 0; i < 100; i++)
		buffer_puts(&text, "€");
	AUTO_FREE char *one = escaped(buffer_string(&text));
	buffer_putc(&text, 'x');
	AUTO_FREE char *other = escaped(buffer_string(&text));
	ck_assert_str_ne(one, other);
	ck_assert_uint_le(strlen(one) + strlen("_99.jsonl"), 255);
	ck_assert_uint_eq(strcspn(one, "~") % strlen("€"), 0);
}

START_TEST(escaped_bytes_need_two_digits)
{
	ck_assert_int_eq(name_escaped_byte("%2fx"), '/');
	ck_assert_int_eq(name_escaped_byte("%FF"), 255);
	ck_assert(name_escaped_byte("%2") < 0 && name_escaped_byte("%") < 0);
	ck_assert(name_escaped_byte("%g0") < 0 && name_escaped_byte("x20") < 0);
}

#define BAD UTF8_REPLACEMENT

static const char *const repairs[][2] = {
	{ "aé€😀\xf4\x8f\xbf\xbf", "aé€😀\xf4\x8f\xbf\xbf" },
	{ "\x80!", BAD "!" },
	{ "\xc0\x80", BAD BAD }, /* overlong */
	{ "\xe0\x9f\xbf", BAD BAD BAD },
	{ "\xed\xa0\x80", BAD BAD BAD }, /* a surrogate */
	{ "\xf4\x90\x80\x80", BAD BAD BAD BAD }, /* past U+10FFFF */
	{ "\xe2\x82", BAD BAD },
};

START_TEST(invalid_utf8_is_replaced)
{
	AUTO_BUFFER out = { 0 };
	utf8_put_repaired(&out, (const uint8_t *)repairs[_i][0], strlen(repairs[_i][0]));
	ck_assert_str_eq(buffer_string(&out), repairs[_i][1]);
}

static const struct {
	const char *bytes;
	size_t size;
	unsigned int unit;
	bool big_endian;
	const char *text;
} wide_texts[] = {
	{ "a\0\xe9\0\xac\x20", 6, 2, false, "aé€" },	    { "\xd8\x3d\xde\0", 4, 2, true, "😀" },
	{ "\xd8\x3d\0!\xd8\x3d", 6, 2, true, BAD "!" BAD }, { "a\0\0\0b\0", 6, 2, false, "a" },
	{ "\0\xf6\1\0\0\0\x11\0x", 9, 4, false, "😀" BAD },
};

START_TEST(wide_text_becomes_utf8)
{
	AUTO_BUFFER out = { 0 };
	utf8_put_wide(&out, (const uint8_t *)wide_texts[_i].bytes, wide_texts[_i].size,
		      wide_texts[_i].unit, wide_texts[_i].big_endian);
	ck_assert_str_eq(buffer_string(&out), wide_texts[_i].text);
}

START_TEST(problems_print_in_order_one_line_each)
{
	AUTO_PROBLEMS problems = { 0 };
	problems_add(&problems, "b", 1, "went on", "third");
	problems_add(&problems, "a", 10, "went on", "second%c", '\n');
	problems_add(&problems, "a", 9, "stopped", "first");
	AUTO_BUFFER out = { 0 };
	problems_print(&problems, &out);
	ck_assert_str_eq(buffer_string(&out), "a: offset 9: first; stopped\n"
					      "a: offset 10: second\\x0a; went on\n"
					      "b: offset 1: third; went on\n");
}

START_TEST(repeated_problems_are_counted_not_listed)
{
	AUTO_PROBLEMS problems = { 0 };
	for (int i = 0; i < 100; i++)
		problems_add(&problems, i ? "a" : "b", (uint64_t)i, "went on", "number %d", i);
	ck_assert_uint_eq(problems.list.count, PROBLEMS_LISTED_PER_KIND + 1);
	ck_assert_uint_eq(problems_count(&problems), 100);
	AUTO_PROBLEMS twice = { 0 };
	problems_merge(&twice, &problems);
	problems_merge(&twice, &problems);
	ck_assert_uint_eq(twice.list.count, PROBLEMS_LISTED_PER_KIND + 2);
	ck_assert_uint_eq(problems_count(&twice), 200);
}

#define JOBS 1000

struct jobs {
	atomic_int runs[JOBS];
	size_t failing;
};

static struct error *run_job(void *arg, size_t index)
{
	struct jobs *jobs = arg;
	jobs->runs[index]++;
	return index == jobs->failing ? error_create(EIO, "job %zu failed", index) : NULL;
}

static bool always(void *arg)
{
	(void)arg;
	return true;
}

/* In the tests of pools, _i is the number of threads. */
START_TEST(pool_runs_each_index_once_and_reports_failure)
{
	struct pool *pool = pool_create((unsigned int)_i);
	struct jobs jobs = { .failing = JOBS };
	assert_ok(pool_for(pool, JOBS, run_job, &jobs));
	assert_ok(pool_for(pool, 0, run_job, &jobs));
	for (size_t i = 0; i < JOBS; i++)
		ck_assert_int_eq(jobs.runs[i], 1);
	jobs.failing = 7;
	assert_fails(pool_for(pool, JOBS, run_job, &jobs), "job 7 failed");
	ck_assert(_i > 1 || jobs.runs[8] == 1);
	pool_destroy(pool);
}

struct counted_task {
	struct task task;
	int runs;
};

static void count_run(struct task *task)
{
	CONTAINER_OF(task, struct counted_task, task)->runs++;
}

START_TEST(joined_tasks_have_run_once)
{
	struct pool *pool = pool_create((unsigned int)_i);
	struct counted_task tasks[50];
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		tasks[i] = (struct counted_task){ .task.run = count_run };
		pool_submit(pool, &tasks[i].task);
	}
	for (size_t i = ARRAY_SIZE(tasks); i--;) {
		(i % 2 ? pool_join : pool_cancel)(pool, &tasks[i].task);
		/* A worker may have come before the cancelling. */
		ck_assert(tasks[i].runs == (int)(i % 2) || (_i > 1 && tasks[i].runs == 1));
	}
	pool_destroy(pool);
}

static void assert_interrupted(struct error *err)
{
	ck_assert(err && err->code == EINTR);
	error_destroy(err);
}

static void *lock_with_interrupt(void *mutex)
{
	interrupt_watch((struct interrupt){ always });
	return interrupt_lock(mutex);
}

START_TEST(an_interrupt_ends_its_own_thread_s_wait)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	assert_ok(interrupt_lock(&mutex));
	pthread_t thread;
	void *err;
	ck_assert_int_eq(thread_start(&thread, lock_with_interrupt, &mutex), 0);
	pthread_join(thread, &err);
	assert_interrupted(err);
	assert_ok(interrupt_check());
	pthread_mutex_unlock(&mutex);
}

static struct error *wait_for_interrupt(void *arg, size_t index)
{
	(void)arg;
	(void)index;
	for (;;)
		TRY(interrupt_check());
}

START_TEST(workers_see_the_caller_s_interrupt)
{
	struct pool *pool = pool_create((unsigned int)_i);
	struct interrupt before = interrupt_watch((struct interrupt){ always });
	assert_interrupted(pool_for(pool, JOBS, wait_for_interrupt, NULL));
	interrupt_watch(before);
	assert_ok(interrupt_check());
	pool_destroy(pool);
}

/* The cubes of 1 to a count, in two halves that are merged. */
START_TEST(percentiles_are_within_a_hundredth)
{
	static const int64_t counts[] = { 1, 2, 7, 100, 1001, 2000000 };
	int64_t count = counts[_i];
	AUTO(histogram) odd = { 0 };
	AUTO(histogram) all = { 0 };
	for (int64_t i = 1; i <= count; i++)
		histogram_add(i % 2 ? &odd : &all, i * i * i);
	AUTO_BUFFER saved = { 0 };
	histogram_save(&odd, &saved);
	struct varint_reader in = varint_reader(saved.data, saved.length);
	histogram_merge(&all, &in);
	ck_assert_int_eq(all.count, count);
	for (unsigned int percent = 1; percent <= 100; percent++) {
		int64_t rank = (count * percent + 99) / 100, exact = rank * rank * rank;
		ck_assert_int_le(llabs(histogram_percentile(&all, percent) - exact), exact / 100);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, percentiles_are_within_a_hundredth, 0, 6);
	tcase_add_test(tests, map_agrees_with_an_array);
	tcase_add_test(tests, map_slots_stay_put_as_it_grows);
	tcase_add_test(tests, claimed_names_are_distinct);
	tcase_add_test(tests, heap_orders_by_key_then_rank);
	tcase_add_loop_test(tests, merged_runs_are_sorted_and_stable, 0, 21);
	tcase_add_test(tests, varints_read_back);
	add_table_test(tests, names_are_one_component, names);
	tcase_add_test(tests, long_names_are_cut_between_characters_and_stay_distinct);
	tcase_add_test(tests, escaped_bytes_need_two_digits);
	add_table_test(tests, invalid_utf8_is_replaced, repairs);
	add_table_test(tests, wide_text_becomes_utf8, wide_texts);
	tcase_add_test(tests, problems_print_in_order_one_line_each);
	tcase_add_test(tests, repeated_problems_are_counted_not_listed);
	tcase_add_loop_test(tests, pool_runs_each_index_once_and_reports_failure, 1, 4);
	tcase_add_loop_test(tests, joined_tasks_have_run_once, 1, 4);
	tcase_add_test(tests, an_interrupt_ends_its_own_thread_s_wait);
	tcase_add_loop_test(tests, workers_see_the_caller_s_interrupt, 1, 4);
}
