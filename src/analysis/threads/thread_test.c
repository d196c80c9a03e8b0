/*
 * A filter sees each block by itself, without the switches before it. So the places where each CPU
 * goes from chosen threads to others and back are found beforehand, and an event that does not name
 * its thread is looked up among them.
 */
#include "threads/thread_test.h"

#include "base/interrupt.h"
#include "threads/schedule_load.h"
#include "threads/thread_cursor.h"

enum occupant { OCCUPANT_UNKNOWN, OCCUPANT_CHOSEN, OCCUPANT_OTHER };

/* Turns in a row on one CPU, up to a merge position. There is one for every other switch or so. */
struct occupancy {
	int64_t key;
	uint64_t bit;
	uint32_t packet;
	uint32_t stream : 30;
	uint32_t occupant : 2;
};

struct occupancies {
	VECTOR(struct occupancy) list;
};

struct thread_test {
	struct event_test base;
	struct schedule *schedule;
	struct arena arena;
	struct thread_list *lists;
	size_t list_count;
	int64_t from, until;

	pthread_mutex_t mutex; /* held while it is being prepared */
	atomic_bool prepared;
	struct thread_choice choice;
	struct occupancies *cpus; /* like schedule->cpus */
	struct thread_cache cache; /* while it is being prepared */
};

static struct thread_test *test_of(const struct event_test *test)
{
	return CONTAINER_OF(test, struct thread_test, base);
}

static bool is_chosen(const struct thread_test *test, struct thread_id thread, int64_t key)
{
	return thread_choice_has(&test->choice, thread,
				 thread_table_find(test->choice.threads, thread, key));
}

static void add_turn(void *arg, const struct turn *turn)
{
	struct thread_test *test = arg;
	struct occupancies *own = &test->cpus[turn->cpu - test->schedule->cpus.items];
	struct thread_id thread = { turn->tid, turn->cpu->trace };
	const struct thread_record *record =
		thread_cache_find(&test->cache, test->choice.threads, thread, turn->since);
	enum occupant occupant = turn->tid == ID_NONE ? OCCUPANT_UNKNOWN
				 : thread_choice_has(&test->choice, thread, record)
					 ? OCCUPANT_CHOSEN
					 : OCCUPANT_OTHER;
	struct occupancy occupancy = { turn->end.key, turn->end.at.bit, turn->end.at.packet,
				       (uint32_t)MIN(turn->end.stream, low_mask(30)), occupant };
	/* A chapter makes the implied switches again that the one before has ended with. */
	const struct occupancy *last = own->list.count ? vector_last(&own->list) : NULL;
	if (last && (occupancy.key < last->key || (occupancy.key == last->key && !occupancy.bit)))
		return;
	own->list.count -= last && last->occupant == occupant;
	vector_push(&own->list, occupancy);
}

static void forget(struct thread_test *test)
{
	for (size_t i = 0; test->cpus && i < test->schedule->cpus.count; i++)
		free(test->cpus[i].list.items);
	free(test->cpus);
	test->cpus = NULL;
	thread_choice_deinit(&test->choice);
	test->choice = (struct thread_choice){ 0 };
}

static struct error *find_occupancies(struct thread_test *test)
{
	const struct schedule *schedule = test->schedule;
	test->cpus = xcalloc(schedule->cpus.count, sizeof(*test->cpus));
	AUTO_POINTER(bool) none = xcalloc(schedule->meanings->class_count, sizeof(*none));
	AUTO(thread_cursor) cursor;
	thread_cursor_init(&cursor, schedule, none);
	cursor.end_turn = add_turn;
	cursor.arg = test;
	size_t chapter, end;
	chapters_find(schedule->chapters, test->from, test->until, &chapter, &end);
	for (; schedule->cpus.count && chapter < end; chapter++) {
		TRY(interrupt_check());
		thread_cursor_start(&cursor, chapter);
		while (thread_cursor_next(&cursor))
			;
		TRY(thread_cursor_finish(&cursor));
	}
	return NULL;
}

static struct error *prepare(struct event_test *base)
{
	struct thread_test *test = test_of(base);
	if (test->prepared)
		return NULL;
	SCOPED_LONG_LOCK(&test->mutex);
	if (test->prepared)
		return NULL;
	TRY(schedule_load(test->schedule));
	forget(test);
	TRY(thread_choice_init(&test->choice, test->schedule, test->lists, test->list_count));
	TRY(find_occupancies(test));
	base->answer_key = hash_u64(test->schedule->key, test->choice.key);
	for (size_t i = 0; i < test->schedule->cpus.count; i++)
		base->memory += test->cpus[i].list.count * sizeof(struct occupancy);
	test->prepared = true;
	return NULL;
}

static bool ends_by(const struct occupancy *occupancy, const struct merge_pos *pos)
{
	struct merge_pos end = { occupancy->key,
				 occupancy->stream,
				 { occupancy->packet, occupancy->bit } };
	return merge_pos_compare(&end, pos) <= 0;
}

static enum occupant occupant_at(const struct occupancies *cpu, const struct merge_pos *pos)
{
	size_t index = PARTITION_POINT(i, 0, cpu->list.count, ends_by(&cpu->list.items[i], pos));
	return index < cpu->list.count ? cpu->list.items[index].occupant : OCCUPANT_UNKNOWN;
}

static bool accepts(const struct event_test *base, struct event *event, const struct merge_pos *pos)
{
	const struct thread_test *test = test_of(base);
	const struct meanings *meanings = test->schedule->meanings;
	const struct class_meaning *meaning = &meanings->classes[event->class];
	const struct trace_meaning *trace = &meanings->traces[meaning->trace];
	int64_t tid = event_tid(event, meaning);
	if (tid != ID_NONE)
		return is_chosen(test, (struct thread_id){ tid, meaning->trace }, pos->key);
	uint32_t cpu = schedule_find_cpu(test->schedule, trace->host, event_cpu(event, meaning));
	enum occupant occupant = cpu ? occupant_at(&test->cpus[cpu - 1], pos) : OCCUPANT_UNKNOWN;
	if (occupant != OCCUPANT_UNKNOWN)
		return occupant == OCCUPANT_CHOSEN;
	return is_chosen(test, process_of(event, meaning, trace), pos->key);
}

static void destroy(struct event_test *base)
{
	struct thread_test *test = test_of(base);
	forget(test);
	arena_deinit(&test->arena);
	pthread_mutex_destroy(&test->mutex);
	free(test);
}

struct event_test *thread_test_create(struct schedule *schedule, const struct thread_list *lists,
				      size_t count, int64_t from, int64_t until)
{
	static const struct event_test_ops ops = { prepare, accepts, destroy };
	struct thread_test *test = xmalloc(sizeof(*test));
	*test = (struct thread_test){ { &ops, 1, thread_lists_key(lists, count) },
				      schedule,
				      .list_count = count,
				      from,
				      until };
	pthread_mutex_init(&test->mutex, NULL);
	test->lists = ARENA_NEW(&test->arena, struct thread_list, count);
	for (size_t i = 0; i < count; i++)
		test->lists[i] = (struct thread_list){ arena_strdup(&test->arena, lists[i].text),
						       lists[i].of_processes };
	return &test->base;
}
