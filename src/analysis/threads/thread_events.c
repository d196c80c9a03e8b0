#include "threads/thread_events.h"

#include "base/interrupt.h"

/* A worker that has this much waits for its turn. It is more than a usual chapter has. */
#define MOST_EVENTS 32768
#define MOST_NAME_BYTES MIB

/* The sink takes about a quarter of the time, so more would only wait. */
#define MOST_WORKERS 4

struct walk {
	const struct selection *selection;
	const struct chapters *chapters;
	const struct meanings *meanings;
	struct thread_event_sink *sink;
	bool *wanted;
	atomic_size_t next_chapter;

	pthread_mutex_t mutex; /* over the rest */
	pthread_cond_t turn_ended;
	size_t turn; /* the chapter whose events the sink gets now */
	struct error *error;
};

struct worker {
	struct walk *walk;
	struct event_cursor cursor;
	size_t chapter;
	bool has_turn;
	struct thread_event *events;
	size_t count;
	struct arena names;
	size_t name_bytes;
};

static void worker_deinit(struct worker *worker)
{
	event_cursor_deinit(&worker->cursor);
	free(worker->events);
	arena_deinit(&worker->names);
}

static struct text copy_name(struct worker *worker, struct event *event, uint32_t slot)
{
	struct text name = event_text(event, slot);
	if (name.length)
		name.bytes = arena_memdup(&worker->names, name.bytes, name.length);
	worker->name_bytes += name.length;
	return name;
}

static void add_event(struct worker *worker)
{
	const struct meanings *meanings = worker->walk->meanings;
	struct event *event = event_cursor_event(&worker->cursor);
	const struct class_meaning *meaning = &meanings->classes[event->class];
	const uint32_t *slots = meaning->arguments;
	struct thread_event *own = &worker->events[worker->count++];
	own->key = event_cursor_resume_point(&worker->cursor)->key;
	own->meaning = meaning;
	own->cpu = event_cpu(event, meaning);
	own->target_cpu = event_integer(event, slots[ARG_NUMBER]);
	if (tells_of_emitter(meaning))
		own->emitter =
			(struct named_thread){ event_tid(event, meaning),
					       event_pid(event, meaning,
							 &meanings->traces[meaning->trace]),
					       copy_name(worker, event, meaning->thread_name) };
	if (!names_threads(meaning->action))
		return;
	own->thread = (struct named_thread){ event_integer(event, slots[ARG_TID]),
					     event_integer(event, slots[ARG_PID]),
					     copy_name(worker, event, slots[ARG_NAME]) };
	own->next_thread = (struct named_thread){ event_integer(event, slots[ARG_NEXT_TID]),
						  event_integer(event, slots[ARG_NEXT_PID]),
						  copy_name(worker, event, slots[ARG_NEXT_NAME]) };
}

/* Returns false if the walk has failed. */
static bool await_turn(struct worker *worker)
{
	struct walk *walk = worker->walk;
	SCOPED_LOCK(&walk->mutex);
	while (walk->turn != worker->chapter && !walk->error)
		pthread_cond_wait(&walk->turn_ended, &walk->mutex);
	return !walk->error;
}

static struct error *deliver(struct worker *worker)
{
	struct thread_event_sink *sink = worker->walk->sink;
	if (!worker->has_turn) {
		if (!await_turn(worker))
			return error_copy(worker->walk->error);
		worker->has_turn = true;
		sink->begin_chapter(sink);
	}
	struct error *err = sink->take(sink, worker->events, worker->count);
	worker->count = worker->name_bytes = 0;
	arena_deinit(&worker->names);
	return err;
}

static struct error *walk_chapter(struct worker *worker)
{
	TRY(interrupt_check());
	worker->has_turn = false;
	chapters_start_cursor(worker->walk->chapters, worker->chapter, NULL, 0, &worker->cursor);
	while (event_cursor_next(&worker->cursor)) {
		add_event(worker);
		if (unlikely(worker->count == MOST_EVENTS || worker->name_bytes > MOST_NAME_BYTES))
			TRY(deliver(worker));
	}
	TRY(event_cursor_finish(&worker->cursor));
	return deliver(worker);
}

/* Takes over @err. Returns whether there was none. */
static bool end_turn(struct walk *walk, struct error *err)
{
	SCOPED_LOCK(&walk->mutex);
	if (walk->error)
		error_destroy(err);
	else if (err)
		walk->error = err;
	else
		walk->turn++;
	pthread_cond_broadcast(&walk->turn_ended);
	return !walk->error;
}

/* Chapters are taken in order by workers that are running, so each turn comes. */
static struct error *work(void *arg, size_t index)
{
	(void)index;
	struct walk *walk = arg;
	AUTO(worker) worker = { walk, .events = xmalloc(MOST_EVENTS * sizeof(*worker.events)) };
	event_cursor_init(&worker.cursor, walk->selection, walk->wanted);
	do
		worker.chapter = walk->next_chapter++;
	while (worker.chapter < walk->chapters->list.count &&
	       end_turn(walk, walk_chapter(&worker)));
	return NULL;
}

struct error *thread_events_walk(const struct selection *selection, const struct chapters *chapters,
				 size_t first, const struct meanings *meanings,
				 struct thread_event_sink *sink)
{
	AUTO_POINTER(bool) wanted = xcalloc(meanings->class_count, sizeof(*wanted));
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		wanted[i] = names_threads(meaning->action) || tells_of_emitter(meaning) ||
			    meaning->action == EVENT_WAKE;
	}
	struct walk walk = { .selection = selection,
			     .chapters = chapters,
			     .meanings = meanings,
			     .sink = sink,
			     .wanted = wanted,
			     .next_chapter = first,
			     .mutex = PTHREAD_MUTEX_INITIALIZER,
			     .turn_ended = PTHREAD_COND_INITIALIZER,
			     .turn = first };
	struct pool *pool = selection->trace_index->context->pool;
	size_t workers = MIN(MIN(pool_threads(pool), MOST_WORKERS), chapters->list.count - first);
	struct error *err = pool_for(pool, workers, work, &walk);
	if (!walk.error)
		return err;
	error_destroy(err);
	return walk.error;
}
