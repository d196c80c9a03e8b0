/*
 * A filter sees each block by itself, without the switches before it. So the places where each
 * stream goes from chosen threads to others and back are found beforehand, and an event is looked
 * up among them.
 */
#include "engine/thread_test.h"

#include "base/interrupt.h"
#include "engine/reducer.h"

/* From each place on, events are chosen and not chosen in turn. Before the first, they are not. */
struct flips {
	VECTOR(struct stream_pos) list;
};

struct flip_sum {
	struct sum sum;
	struct buffer found; /* of a chapter: each stream's first event, and its flips */
	struct flips *streams; /* of the whole, by rank */
};

static void put_flip(struct buffer *out, size_t stream, bool is_chosen, struct stream_pos at)
{
	varint_put(out, stream << 1 | is_chosen);
	varint_put(out, at.packet);
	varint_put(out, at.bit);
}

static void add_chapter(struct sum *sum, const struct attribution *chapter)
{
	struct buffer *out = &CONTAINER_OF(sum, struct flip_sum, sum)->found;
	const struct thread_choice *choice = sum->reduction->scope->threads;
	size_t stream = SIZE_MAX;
	bool was_chosen = false;
	vector_for_each(event, &chapter->events.list) {
		if (event->flags & EVENT_IS_DEATH)
			continue;
		bool is_chosen = thread_choice_has(choice, event->thread, event->key);
		if (event->packet->stream != stream || is_chosen != was_chosen)
			put_flip(out, event->packet->stream, is_chosen,
				 event_resume_point(event).at);
		stream = event->packet->stream;
		was_chosen = is_chosen;
	}
}

static void save(struct sum *sum, struct buffer *out)
{
	const struct flip_sum *own = CONTAINER_OF(sum, struct flip_sum, sum);
	buffer_append(out, own->found.data, own->found.length);
	for (size_t i = 0; own->streams && i < sum_schedule(sum)->selection->stream_count; i++) {
		for (size_t j = 0; j < own->streams[i].list.count; j++)
			put_flip(out, i, j % 2 == 0, own->streams[i].list.items[j]);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	struct flips *streams = CONTAINER_OF(sum, struct flip_sum, sum)->streams;
	while (varint_more(&in)) {
		uint64_t head = varint_get(&in);
		struct stream_pos at = { (uint32_t)varint_get(&in) };
		at.bit = varint_get(&in);
		struct flips *flips = &streams[head >> 1];
		if (flips->list.count % 2 != head % 2)
			vector_push(&flips->list, at);
	}
}

/* The test keeps the streams of a whole. */
static void deinit(struct sum *sum)
{
	buffer_deinit(&CONTAINER_OF(sum, struct flip_sum, sum)->found);
}

struct thread_test {
	struct event_test base;
	struct engine *engine;
	struct arena arena;
	struct thread_list *lists;
	size_t list_count;
	int64_t from, until;

	pthread_mutex_t mutex; /* held while it is being prepared */
	atomic_bool prepared;
	size_t stream_count;
	struct flips *streams; /* by rank */
};

static struct thread_test *test_of(const struct event_test *test)
{
	return CONTAINER_OF(test, struct thread_test, base);
}

static struct error *prepare(struct event_test *base)
{
	static const struct reducer reducer = {
		.name = "thread test",
		.version = 1,
		.size = sizeof(struct flip_sum),
		.add_chapter = add_chapter,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct thread_test *test = test_of(base);
	if (test->prepared)
		return NULL;
	SCOPED_LONG_LOCK(&test->mutex);
	if (test->prepared)
		return NULL;
	const struct schedule *schedule = test->engine->schedule;
	AUTO(row_scope) scope = { test->from, test->until };
	TRY(thread_choice_create(schedule, test->lists, test->list_count, &scope.threads));
	AUTO(plan) plan;
	TRY(plan_init(&plan, test->engine, NULL, 0));
	plan_want(&plan, NULL);
	for (size_t i = 0; i < test->stream_count; i++)
		test->streams[i].list.count = 0;
	struct flip_sum whole = { .streams = test->streams };
	TRY(reduce(&(struct reduction){ &reducer, &plan, &scope }, &whole.sum));
	base->answer_key = hash_u64(schedule->hash, base->key);
	for (size_t i = 0; i < test->stream_count; i++)
		base->memory += test->streams[i].list.capacity * sizeof(struct stream_pos);
	test->prepared = true;
	return NULL;
}

static bool accepts(const struct event_test *base, struct event *event, const struct merge_pos *pos)
{
	(void)event;
	const struct flips *flips = &test_of(base)->streams[pos->stream];
	return PARTITION_POINT(i, 0, flips->list.count,
			       stream_pos_compare(flips->list.items[i], pos->at) <= 0) %
	       2;
}

static void destroy(struct event_test *base)
{
	struct thread_test *test = test_of(base);
	for (size_t i = 0; i < test->stream_count; i++)
		free(test->streams[i].list.items);
	free(test->streams);
	arena_deinit(&test->arena);
	pthread_mutex_destroy(&test->mutex);
	free(test);
}

struct event_test *thread_test_create(struct engine *engine, const struct thread_list *lists,
				      size_t count, int64_t from, int64_t until)
{
	static const struct event_test_ops ops = { prepare, accepts, destroy };
	size_t stream_count = engine->schedule->selection->stream_count;
	struct thread_test *test = xmalloc(sizeof(*test));
	*test = (struct thread_test){
		{ &ops, 1, thread_lists_hash(lists, count) },
		.engine = engine,
		.list_count = count,
		.from = from,
		.until = until,
		.stream_count = stream_count,
		.streams = xcalloc(stream_count, sizeof(*test->streams)),
	};
	pthread_mutex_init(&test->mutex, NULL);
	test->lists = ARENA_NEW(&test->arena, struct thread_list, count);
	for (size_t i = 0; i < count; i++)
		test->lists[i] = (struct thread_list){ arena_strdup(&test->arena, lists[i].text),
						       lists[i].of_processes, lists[i].host };
	return &test->base;
}
