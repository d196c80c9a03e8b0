/*
 * Running a chapter gives two records. One has the states that lie within it, thread by thread;
 * memory keeps that for a while, so a first path takes one pass over the trace. The other is its
 * share of the path index: its sendings, how far each thread's states reach, and those that began
 * before it.
 *
 * A *brief* thread is forked and dies within one chapter, and no path comes to it from an earlier
 * one. The index knows nothing of it, so a million short threads cost it no memory.
 */
#include "analyses/path_states.h"

#include "indexer/checkpoints.h"
#include "rows/part_records.h"

/* States as bytes. Each time is written as its distance from the last. */

enum {
	KIND_MASK = 15,
	IS_DOUBTFUL = 16,
	HAS_BEGIN = 32, /* else it begins at the last time, unless it is PATH_UNBORN */
	HAS_SEND = 64,
	END_OF_THREAD = KIND_MASK,
};

struct writer {
	struct buffer *out;
	int64_t last;
	uint32_t thread;
};

struct reader {
	struct varint_reader in;
	int64_t last;
	uint32_t thread;
};

static ALWAYS_INLINE void put_time(struct writer *writer, int64_t key)
{
	varint_put_change(writer->out, writer->last, key);
	writer->last = key;
}

static ALWAYS_INLINE int64_t get_time(struct reader *reader)
{
	return reader->last = varint_get_change(&reader->in, reader->last);
}

static void put_thread(struct writer *writer, uint32_t thread)
{
	varint_put(writer->out, thread - writer->thread);
	writer->thread = thread;
}

static uint32_t get_thread(struct reader *reader)
{
	return reader->thread += (uint32_t)varint_get(&reader->in);
}

static bool has_next(unsigned int kind)
{
	return kind == REASON_THREAD || kind == PATH_UNBORN;
}

static void put_state(struct writer *writer, const struct path_state *state,
		      const struct path_send *send)
{
	bool has_begin = state->kind != PATH_UNBORN && state->begin != writer->last;
	varint_put(writer->out, state->kind | (state->is_doubtful ? IS_DOUBTFUL : 0u) |
					(has_begin ? HAS_BEGIN : 0u) | (send ? HAS_SEND : 0u));
	if (has_begin)
		put_time(writer, state->begin);
	if (send) {
		put_time(writer, send->key);
		varint_put(writer->out, send->stream);
	}
	put_time(writer, state->end);
	if (has_next(state->kind))
		varint_put(writer->out, state->next);
}

/* A block that a thread's segment ended is a wait for that thread, and then for the network. */
static void split_at_sending(const struct path_index *index, struct path_send send,
			     struct path_state *state, struct state_list *out)
{
	const struct path_send *sends = index->sends.items;
	size_t count = index->sends.count;
	for (size_t at = PARTITION_POINT(i, 0, count, sends[i].key < send.key);
	     at < count && sends[at].key == send.key; at++) {
		if (sends[at].stream != send.stream)
			continue;
		state->is_doubtful |= !sends[at].thread;
		if (sends[at].thread) {
			vector_push(&out->list,
				    (struct path_state){ state->begin, send.key, state->thread,
							 sends[at].thread, REASON_THREAD,
							 state->is_doubtful });
			state->begin = send.key;
		}
		return;
	}
}

/* Appends those of reader->thread. */
static void get_states(const struct path_index *index, struct reader *reader,
		       struct state_list *out)
{
	for (uint64_t flags;
	     varint_more(&reader->in) && (flags = varint_get(&reader->in)) != END_OF_THREAD;) {
		struct path_state state = { reader->last, .thread = reader->thread,
					    .kind = flags & KIND_MASK, flags & IS_DOUBTFUL };
		struct path_send send = { 0 };
		if (flags & HAS_BEGIN || state.kind == PATH_UNBORN)
			state.begin = flags & HAS_BEGIN ? get_time(reader) : INT64_MIN;
		if (flags & HAS_SEND) {
			send.key = get_time(reader);
			send.stream = (uint32_t)varint_get(&reader->in);
		}
		state.end = get_time(reader);
		if (has_next(state.kind))
			state.next = (uint32_t)varint_get(&reader->in);
		if (flags & HAS_SEND)
			split_at_sending(index, send, &state, out);
		vector_push(&out->list, state);
	}
}

/* Running a chapter */

/* Each is on the list of its thread. Links are indexes plus one. */
struct gathered_state {
	struct path_state state;
	uint32_t send, later;
};

struct gathered_thread {
	uint32_t thread, first, last;
	bool is_brief;
};

struct gatherer {
	struct span_sink sink;
	int64_t cut; /* where the chapter begins */
	VECTOR(struct gathered_state) states;
	VECTOR(struct gathered_thread) threads;
	struct id_map by_thread;
	VECTOR(struct path_send) awaited, sent;
};

static void gatherer_deinit(struct gatherer *gatherer)
{
	free(gatherer->states.items);
	free(gatherer->threads.items);
	id_map_deinit(&gatherer->by_thread);
	free(gatherer->awaited.items);
	free(gatherer->sent.items);
}

static void gather_row(struct span_sink *sink, const struct span_row *row)
{
	struct gatherer *gatherer = CONTAINER_OF(sink, struct gatherer, sink);
	struct path_send send;
	struct gathered_state own = { path_state_of_row(row, &send) };
	if (own.state.kind == PATH_SENDS) {
		vector_push(&gatherer->sent, send);
		return;
	}
	struct id_entry *entry =
		id_map_entry(&gatherer->by_thread, (struct id_key){ .id = own.state.thread });
	uint32_t link = (uint32_t)gatherer->states.count + 1;
	if (!entry->value) {
		vector_push(&gatherer->threads,
			    (struct gathered_thread){ own.state.thread, link, link });
		id_map_set(&gatherer->by_thread, entry, (uint32_t)gatherer->threads.count);
	} else if (own.state.is_before_life) {
		return; /* it is woken after its death */
	} else {
		struct gathered_thread *thread = &gatherer->threads.items[entry->value - 1];
		gatherer->states.items[thread->last - 1].later = link;
		thread->last = link;
	}
	if (send.stream != STREAM_NONE) {
		vector_push(&gatherer->awaited, send);
		own.send = (uint32_t)gatherer->awaited.count;
	}
	vector_push(&gatherer->states, own);
}

/* NULL if no state of @thread ends in the chapter. Only until they are sorted. */
static struct gathered_thread *find_thread(const struct gatherer *gatherer, uint32_t thread)
{
	uint32_t link = id_map_get(&gatherer->by_thread, (struct id_key){ .id = thread });
	return link ? &gatherer->threads.items[link - 1] : NULL;
}

static const struct path_state *first_state(const struct gatherer *gatherer,
					    const struct gathered_thread *thread)
{
	return &gatherer->states.items[thread->first - 1].state;
}

/* A path may come to @thread before its fork, and then goes on to its parent. */
static void keep_in_index(struct gatherer *gatherer, uint32_t thread)
{
	for (struct gathered_thread *own; (own = find_thread(gatherer, thread)) && own->is_brief;
	     thread = first_state(gatherer, own)->next)
		own->is_brief = false;
}

static void find_brief_threads(struct span_sink *sink, const struct attribution *chapter)
{
	struct gatherer *gatherer = CONTAINER_OF(sink, struct gatherer, sink);
	const struct schedule *schedule = chapter->schedule;
	const struct chapter_event *events = chapter->events.list.items;
	/* Deaths are the last of the list. */
	for (size_t i = chapter->events.list.count; i-- && events[i].flags & EVENT_IS_DEATH;) {
		struct gathered_thread *own = find_thread(gatherer, events[i].thread);
		if (own && first_state(gatherer, own)->kind == PATH_UNBORN)
			own->is_brief =
				schedule_first_chapter(schedule, own->thread) == chapter->chapter;
	}
	vector_for_each(own, &gatherer->threads) {
		if (!own->is_brief)
			keep_in_index(gatherer, first_state(gatherer, own)->next);
	}
	vector_for_each(send, &gatherer->sent)
		keep_in_index(gatherer, send->thread);
}

static int compare_threads(const void *left, const void *right)
{
	const struct gathered_thread *a = left, *b = right;
	return COMPARE(a->thread, b->thread);
}

/* Either those of @thread that cross into the chapter, or the others. */
static void put_states(struct writer *writer, const struct gatherer *gatherer,
		       const struct gathered_thread *thread, bool are_crossing)
{
	for (uint32_t link = thread->first; link;) {
		const struct gathered_state *own = &gatherer->states.items[link - 1];
		bool crosses = !thread->is_brief &&
			       (own->state.is_before_life || own->state.begin < gatherer->cut);
		if (crosses == are_crossing)
			put_state(writer, &own->state,
				  own->send ? &gatherer->awaited.items[own->send - 1] : NULL);
		else if (are_crossing)
			break;
		link = own->later;
	}
	varint_put(writer->out, END_OF_THREAD);
}

static void put_share(const struct gatherer *gatherer, struct buffer *out)
{
	struct writer writer = { out };
	varint_put(out, gatherer->sent.count);
	vector_for_each(send, &gatherer->sent) {
		put_time(&writer, send->key);
		varint_put(out, send->stream);
		varint_put(out, send->thread);
	}
	vector_for_each(thread, &gatherer->threads) {
		if (thread->is_brief)
			continue;
		const struct path_state *first = first_state(gatherer, thread);
		put_thread(&writer, thread->thread);
		put_time(&writer, gatherer->states.items[thread->last - 1].state.end);
		put_time(&writer, first->is_before_life ? first->end : first->begin);
		put_states(&writer, gatherer, thread, true);
	}
}

static uint64_t chapter_hash(const void *plan, size_t chapter)
{
	return plan_hash(plan, chapter);
}

static uint64_t inner_hash(const struct plan *plan, size_t chapter)
{
	return record_hash(RECORD_PATH_INDEX, ~plan_hash(plan, chapter));
}

/* Appends to both records; @share may be NULL. */
static struct error *run_chapter(const struct plan *plan, size_t chapter, struct buffer *inner,
				 struct buffer *share)
{
	const struct chapters *chapters = plan->engine->schedule->chapters;
	AUTO(gatherer) gatherer = {
		{ &SCOPE_ALL, .takes_halves = true, .is_light = true, .take = gather_row,
		  .end_chapter = find_brief_threads },
		chapter < chapters->list.count ? chapters->list.items[chapter].range.begin.key
					       : INT64_MAX,
	};
	TRY(plan_run(plan, chapter, &gatherer.sink));
	vector_sort(&gatherer.threads, compare_threads);
	struct writer writer = { inner };
	vector_for_each(thread, &gatherer.threads) {
		put_thread(&writer, thread->thread);
		put_states(&writer, &gatherer, thread, false);
	}
	checkpoint_put(engine_context(plan->engine), inner_hash(plan, chapter), inner);
	if (share)
		put_share(&gatherer, share);
	return NULL;
}

static struct error *make_share(void *plan, size_t chapter, struct buffer *out)
{
	AUTO_BUFFER inner = { 0 };
	return run_chapter(plan, chapter, &inner, out);
}

/* The index */

/* The keys between which one trace tells of switches. Other hosts may be traced for longer. */
struct reach_of_trace {
	int64_t from, until;
};

static struct reach_of_trace *find_reaches(const struct schedule *schedule)
{
	struct reach_of_trace *reaches = xcalloc(schedule->meanings->trace_count, sizeof(*reaches));
	for (size_t i = 0; i < schedule->meanings->trace_count; i++)
		reaches[i] = (struct reach_of_trace){ INT64_MAX, INT64_MIN };
	vector_for_each(cpu, &schedule->cpus) {
		reaches[cpu->trace].from = MIN(reaches[cpu->trace].from, cpu->from);
		reaches[cpu->trace].until = MAX(reaches[cpu->trace].until, cpu->until);
	}
	return reaches;
}

/* Cuts the crossing states from @first on, which are of one thread, to what its trace shows. */
static void trim_crossing(struct path_index *index, size_t first, struct life *life,
			  struct reach_of_trace reach)
{
	struct path_state *states = index->crossing.list.items;
	size_t kept = first;
	for (size_t i = first; i < index->crossing.list.count; i++) {
		struct path_state state = states[i];
		state.begin = MAX(state.begin, reach.from);
		state.end = MIN(state.end, reach.until);
		if (state.kind == PATH_UNBORN) {
			life->parent = state.next;
			life->birth_is_doubtful = state.is_doubtful;
		} else if (state.begin < state.end) {
			states[kept++] = state;
		}
	}
	index->crossing.list.count = kept;
}

static void add_share(struct path_index *index, const struct reach_of_trace *reaches,
		      struct varint_reader in)
{
	const struct thread_table *threads = &index->plan.engine->schedule->threads;
	struct reader reader = { in };
	for (uint64_t count = varint_get(&reader.in); count; count--) {
		struct path_send send = { get_time(&reader) };
		send.stream = (uint32_t)varint_get(&reader.in);
		send.thread = (uint32_t)varint_get(&reader.in);
		vector_push(&index->sends, send);
	}
	while (varint_more(&reader.in)) {
		struct life *life = &index->lives[get_thread(&reader)];
		struct reach_of_trace reach = reaches[thread_at(threads, reader.thread)->trace];
		int64_t end = get_time(&reader), begin = get_time(&reader);
		if (life->begin < life->end)
			reach.from = life->end;
		else
			life->begin = begin;
		life->end = MAX(MIN(end, reach.until), life->begin);
		size_t first = index->crossing.list.count;
		get_states(index, &reader, &index->crossing);
		trim_crossing(index, first, life, reach);
	}
}

static int compare_states(const void *left, const void *right)
{
	const struct path_state *a = left, *b = right;
	return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->end, b->end);
}

static void destroy_index(void *facts)
{
	struct path_index *index = facts;
	plan_deinit(&index->plan);
	free(index->lives);
	free(index->crossing.list.items);
	free(index->sends.items);
	free(index);
}

static struct error *fill_index(struct path_index *index, struct engine *engine)
{
	const struct schedule *schedule = engine->schedule;
	struct span_table *table = path_table(engine);
	TRY(plan_init(&index->plan, engine, &table, 1));
	size_t count = engine_chapter_count(engine);
	AUTO_BUFFER shares = { 0 };
	TRY(part_records_obtain(&(struct part_records){ schedule_index(schedule), RECORD_PATH_INDEX,
							count ? count + 1 : 0, chapter_hash,
							make_share, &index->plan },
				&shares));
	index->lives = xcalloc(schedule->threads.threads.count, sizeof(*index->lives));
	AUTO_POINTER(struct reach_of_trace) reaches = find_reaches(schedule);
	for (struct varint_reader in = varint_reader(shares.data, shares.length); varint_more(&in);)
		add_share(index, reaches, varint_get_bytes(&in));
	vector_sort(&index->crossing.list, compare_states);
	return NULL;
}

static struct error *load_index(struct engine *engine, void **facts, uint64_t *hash)
{
	struct path_index *index = xcalloc(1, sizeof(*index));
	struct error *err = fill_index(index, engine);
	if (err)
		destroy_index(index);
	else
		*facts = index;
	*hash = 0;
	return err;
}

struct error *path_index_load(struct engine *engine, const struct path_index **ret)
{
	static const struct prescan prescan = { load_index, destroy_index };
	const void *facts;
	TRY(engine_prescan(engine, &prescan, &facts, NULL));
	*ret = facts;
	return NULL;
}

/* Looking up */

void chapter_states_deinit(struct chapter_states *states)
{
	free(states->inner.list.items);
}

static struct error *load_inner(struct chapter_states *states)
{
	const struct plan *plan = &states->index->plan;
	AUTO_BUFFER record = { 0 };
	if (!checkpoint_get(engine_context(plan->engine), inner_hash(plan, states->chapter),
			    &record))
		TRY(run_chapter(plan, states->chapter, &record, NULL));
	for (struct reader reader = { varint_reader(record.data, record.length) };
	     varint_more(&reader.in);) {
		get_thread(&reader);
		get_states(states->index, &reader, &states->inner);
	}
	states->is_loaded = true;
	return NULL;
}

/* The first state of @thread that ends after @key, or NULL. */
static const struct path_state *find_next(const struct state_list *states, uint32_t thread,
					  int64_t key)
{
	const struct path_state *list = states->list.items;
	size_t at = PARTITION_POINT(i, 0, states->list.count,
				    list[i].thread < thread ||
					    (list[i].thread == thread && list[i].end <= key));
	return at < states->list.count && list[at].thread == thread ? &list[at] : NULL;
}

struct error *chapter_states_find_life(struct chapter_states *states, uint32_t thread,
				       struct life *ret)
{
	if (!states->is_loaded)
		TRY(load_inner(states));
	const struct path_state *state = find_next(&states->inner, thread, INT64_MIN);
	*ret = (struct life){ 0 };
	if (!state || state->kind != PATH_UNBORN)
		return NULL;
	ret->begin = state->end;
	for (; state <= vector_last(&states->inner.list) && state->thread == thread; state++)
		ret->end = state->end;
	return NULL;
}

/*
 * The time around @key that lies before or after a life. Only contradictory events leave a hole in
 * one, or lead to a brief thread outside its own; the rest of the chapter stands for those.
 */
static struct path_state find_untold(const struct chapter_states *states, uint32_t thread,
				     int64_t key)
{
	const struct schedule *schedule = states->index->plan.engine->schedule;
	const struct life *life = &states->index->lives[thread];
	const uint32_t brief = THREAD_IS_FORKED | THREAD_HAS_DIED;
	bool has_life = life->begin < life->end;
	struct path_state state = { INT64_MIN, INT64_MAX, thread, .kind = REASON_UNKNOWN,
				    .is_untold = true };
	if (has_life && key < life->begin) {
		state.end = life->begin;
	} else if (has_life && key >= life->end) {
		state.begin = life->end;
	} else if (has_life || (thread_at(&schedule->threads, thread)->flags & brief) == brief) {
		state.begin = key;
		state.end = schedule->chapters->list.items[states->chapter].range.end.key;
	}
	return state;
}

struct error *chapter_states_find(struct chapter_states *states, uint32_t thread, int64_t key,
				  struct path_state *ret)
{
	const struct path_index *index = states->index;
	const struct life *life = &index->lives[thread];
	if (life->parent && key < life->begin) {
		*ret = (struct path_state){
			.begin = INT64_MIN,
			.end = life->begin,
			.thread = thread,
			.next = life->parent,
			.kind = PATH_UNBORN,
			.is_doubtful = life->birth_is_doubtful,
		};
		return NULL;
	}
	const struct path_state *crossing = find_next(&index->crossing, thread, key);
	if (crossing && crossing->begin <= key) {
		*ret = *crossing;
		return NULL;
	}
	if (!states->is_loaded)
		TRY(load_inner(states));
	const struct path_state *inner = find_next(&states->inner, thread, key);
	if (inner && inner->begin <= key) {
		*ret = *inner;
		return NULL;
	}
	*ret = find_untold(states, thread, key);
	ret->end = MIN(ret->end, crossing ? crossing->begin : INT64_MAX);
	ret->end = MIN(ret->end, inner ? inner->begin : INT64_MAX);
	return NULL;
}
