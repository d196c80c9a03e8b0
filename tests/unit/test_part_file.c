/* Files in parts, made of numbered bytes. */
#include <errno.h>
#include <sched.h>

#include "base/interrupt.h"
#include "rows/part_file.h"
#include "tests/unit/sample.h"

enum { PARTS = 40, LARGEST = 3000 };

struct fixture {
	struct parts parts;
	struct sample sample;
	struct read_cache read_cache;
	struct part_file *file;
	struct buffer whole;
	atomic_uint renderings, under_way;
	atomic_bool crowded; /* more were under way than the workers and one reader */
	atomic_bool lies;
	bool keeps;
	size_t held;
};

static void put_part(size_t part, struct buffer *out)
{
	for (size_t size = part % 5 == 3 ? 0 : part * 997 % LARGEST + 1; size; size--)
		buffer_putc(out, (char)(size * 7 + part));
}

static struct error *render(const struct parts *parts, size_t part, struct buffer *out)
{
	struct fixture *fixture = CONTAINER_OF(parts, struct fixture, parts);
	TRY(interrupt_check());
	fixture->renderings++;
	if (++fixture->under_way > pool_threads(parts->trace_index->context->pool) + 1)
		fixture->crowded = true;
	sched_yield();
	put_part(part, out);
	fixture->under_way--;
	buffer_puts(out, fixture->lies ? "more" : "");
	return NULL;
}

static uint64_t key(const struct parts *parts, size_t part)
{
	return hash_u64(parts->measures_by_rendering, part);
}

static void leave(struct parts *parts)
{
	(void)parts;
}

static void open_file(struct fixture *fixture, size_t count)
{
	static const struct parts_ops ops = { .render = render, .key = key, .destroy = leave };
	part_file_destroy(fixture->file);
	ck_assert_uint_eq(fixture->read_cache.used, 0);
	fixture->parts = (struct parts){ .ops = &ops,
					 .trace_index = fixture->sample.trace_index,
					 .count = count,
					 .memory = fixture->held,
					 .measures_by_rendering = fixture->keeps };
	buffer_puts(&fixture->parts.header, "head");
	buffer_puts(&fixture->parts.trailer, "tail");
	fixture->whole.length = 0;
	buffer_puts(&fixture->whole, "head");
	for (size_t part = 0; part < count; part++)
		put_part(part, &fixture->whole);
	buffer_puts(&fixture->whole, "tail");
	assert_ok(part_file_create(&fixture->parts, &fixture->read_cache, &fixture->file));
	ck_assert_uint_eq(part_file_size(fixture->file), fixture->whole.length);
}

static void fixture_init(struct fixture *fixture, unsigned int threads, size_t budget)
{
	struct sample_shape shape = { .streams = 1, .packets = 1, .events = 1, .threads = threads };
	*fixture = (struct fixture){ .sample = sample_create(shape) };
	read_cache_init(&fixture->read_cache, fixture->sample.trace_index->context, budget);
	open_file(fixture, PARTS);
	fixture->renderings = 0;
}

static void fixture_deinit(struct fixture *fixture)
{
	part_file_destroy(fixture->file);
	ck_assert_uint_eq(fixture->read_cache.used, 0);
	read_cache_deinit(&fixture->read_cache);
	buffer_deinit(&fixture->whole);
	sample_deinit(&fixture->sample);
}

static struct error *check_read(struct fixture *fixture, size_t offset, size_t size)
{
	char bytes[2 * LARGEST];
	size = MIN(size, fixture->whole.length - offset);
	TRY(part_file_read(fixture->file, offset, size, bytes));
	quiet_assert(!memcmp(bytes, fixture->whole.data + offset, size), "other bytes at %zu",
		     offset);
	return NULL;
}

static struct error *read_somewhere(void *arg, size_t index)
{
	struct fixture *fixture = arg;
	uint64_t seed = index, offset = unit_random(&seed) % fixture->whole.length;
	return check_read(fixture, offset, 1 + unit_random(&seed) % (2 * (size_t)LARGEST));
}

static const size_t budgets[] = { 0, 4 * (size_t)LARGEST, MIB };

START_TEST(any_offset_on_any_thread)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 4, budgets[_i]);
	struct pool *readers = pool_create(4);
	assert_ok(pool_for(readers, 2000, read_somewhere, &fixture));
	pool_destroy(readers);
	ck_assert_uint_le(fixture.read_cache.used, MAX(budgets[_i], 5 * (size_t)LARGEST));
}

START_TEST(many_readers_render_few_parts_at_once)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 1, 0);
	struct pool *readers = pool_create(16);
	assert_ok(pool_for(readers, 300, read_somewhere, &fixture));
	pool_destroy(readers);
	ck_assert(!fixture.crowded);
}

START_TEST(reading_on_renders_each_part_once_and_keeps_few)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 3, budgets[_i]);
	for (size_t offset = 0; offset < fixture.whole.length; offset += 500) {
		assert_ok(check_read(&fixture, offset, 500));
		ck_assert_uint_le(fixture.read_cache.used, 7 * (size_t)LARGEST);
	}
	ck_assert_uint_eq(fixture.renderings, PARTS - PARTS / 5);
}

START_TEST(a_longer_file_measures_only_its_new_parts)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 2, MIB);
	open_file(&fixture, PARTS + 2);
	ck_assert_uint_eq(fixture.renderings, 2);
}

/* The file has 32 parts that are not empty, and some 50,000 bytes. */
static const struct {
	size_t budget, held; /* by the cache, and by what the parts are made of */
	unsigned int least_kept, most_kept;
} keepings[] = {
	{ MIB, 0, 32, 32 },
	{ 30000, 0, 10, 20 },
	{ 100000, 70000, 10, 20 },
	{ 2000, 0, 0, 2 },
};

START_TEST(what_measuring_renders_is_kept)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 1, keepings[_i].budget);
	fixture.keeps = true;
	fixture.held = keepings[_i].held;
	open_file(&fixture, PARTS);
	ck_assert_uint_le(fixture.read_cache.used + fixture.held, keepings[_i].budget);
	fixture.renderings = 0;
	for (size_t offset = 0; offset < fixture.whole.length; offset += 500)
		assert_ok(check_read(&fixture, offset, 500));
	unsigned int kept = PARTS - PARTS / 5 - fixture.renderings;
	ck_assert_uint_ge(kept, keepings[_i].least_kept);
	ck_assert_uint_le(kept, keepings[_i].most_kept);
}

static bool always(void *arg)
{
	return !arg;
}

START_TEST(faults_and_interruptions_do_not_stick)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 1, MIB);
	fixture.lies = true;
	assert_fails(check_read(&fixture, 5000, 10), "no longer matches");
	fixture.lies = false;
	struct interrupt before = interrupt_watch((struct interrupt){ .pending = always });
	struct error *err = check_read(&fixture, 5000, 10);
	interrupt_watch(before);
	ck_assert(err && err->code == EINTR);
	error_destroy(err);
	assert_ok(check_read(&fixture, 5000, 10));
}

static struct error *append(void *out, const char *data, size_t size)
{
	buffer_append(out, data, size);
	return NULL;
}

START_TEST(writing_needs_no_sizes)
{
	AUTO(fixture) fixture;
	fixture_init(&fixture, 1 + 2 * (unsigned int)(_i % 2), MIB);
	AUTO_BUFFER out = { 0 };
	struct sink sink = { .take = append, .arg = &out, .limit = _i / 2 ? 2000 : UINT64_MAX };
	assert_ok(parts_write_all(&fixture.parts, &sink));
	ck_assert_uint_eq(out.length, MIN(fixture.whole.length, sink.limit));
	ck_assert(!memcmp(out.data, fixture.whole.data, out.length));
	ck_assert_uint_le(fixture.renderings, _i / 2 ? 8 : PARTS);
}

void unit_add_tests(TCase *tests)
{
	add_table_test(tests, any_offset_on_any_thread, budgets);
	add_table_test(tests, reading_on_renders_each_part_once_and_keeps_few, budgets);
	tcase_add_test(tests, many_readers_render_few_parts_at_once);
	tcase_add_test(tests, a_longer_file_measures_only_its_new_parts);
	add_table_test(tests, what_measuring_renders_is_kept, keepings);
	tcase_add_test(tests, faults_and_interruptions_do_not_stick);
	tcase_add_loop_test(tests, writing_needs_no_sizes, 0, 4);
}
