#include "system/ros_graph.h"

#include <errno.h>
#include <inttypes.h>

#include "base/limits.h"
#include "sync/host_clocks.h"

/* The log names this many processes whose callbacks have no names. */
#define MOST_LOGGED 8

struct ros_graph {
	struct sum sum;
	/*
	 * By kind, process, handle and key, once all are there. The last kind is the first start of
	 * each callback, which only shows what lacks a definition.
	 */
	VECTOR(struct ros_object) objects;
	struct id_map started; /* a set of those, by process and handle */
	struct id_map twins; /* see find_twin() */
	struct arena names;
	/* Those that could have held a definition of a callback, and of a publisher. */
	struct gap_map callback_gaps, publisher_gaps;
};

/* Scanning */

struct error *ros_scan(struct engine *engine, const struct reducer *reducer, uint64_t actions,
		       const void *settings, uint64_t settings_hash, struct sum *ret)
{
	const struct catalog *catalog = engine->meanings->catalog;
	AUTO(arena) arena = { 0 };
	bool *wanted = ARENA_NEW(&arena, bool, catalog->class_count);
	struct ros_scan scan = {
		ARENA_NEW(&arena, const struct bound_meaning *, catalog->class_count), settings
	};
	for (size_t i = 0; i < catalog->class_count; i++) {
		const struct bound_meaning *meaning =
			vocabulary_bind(&ros_vocabulary, catalog, &catalog->classes[i], &arena);
		wanted[i] = BIT(meaning->action) & actions;
		scan.meanings[i] = wanted[i] ? meaning : &no_meaning;
	}
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	plan_want(&plan, wanted);
	return reduce(&(struct reduction){ reducer, &plan, &SCOPE_ALL, &scan, settings_hash }, ret);
}

static struct ros_graph *graph_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct ros_graph, sum);
}

static void add_object(struct ros_graph *graph, struct ros_object object)
{
	if (object.kind == ROS_CALLBACK_START) {
		struct id_entry *entry =
			id_map_entry(&graph->started,
				     (struct id_key){ object.process, (uint64_t)object.handle });
		if (entry->value)
			return;
		id_map_set(&graph->started, entry, true);
	}
	object.name = text_copy(&graph->names, object.name);
	vector_push(&graph->objects, object);
}

static void add_event(struct ros_graph *graph, const struct schedule *schedule,
		      const struct chapter_event *event, const struct bound_meaning *meaning)
{
	const struct field_class *const *fields = meaning->fields;
	uint32_t action = meaning->action, trace = schedule->meanings->classes[event->class].trace;
	bool is_callback = action >= ROS_SUBSCRIPTION_CALLBACK && action <= ROS_TIMER_CALLBACK;
	struct ros_object object = { is_callback ? ROS_CALLBACK : action,
				     ros_process(&schedule->threads, event, trace),
				     field_integer(event, fields[ROS_HANDLE]),
				     event->key,
				     action,
				     trace,
				     field_integer(event, fields[ROS_OWNER]),
				     field_integer(event, fields[ROS_RMW_HANDLE]),
				     field_integer(event, fields[ROS_NUMBER]),
				     field_text(event, fields[ROS_NAME]) };
	AUTO_BUFFER path = { 0 };
	if (action == ROS_NODE) {
		struct text space = field_text(event, fields[ROS_NAMESPACE]);
		buffer_append(&path, space.bytes, space.length);
		if (!space.length || space.bytes[space.length - 1] != '/')
			buffer_putc(&path, '/');
		buffer_append(&path, object.name.bytes, object.name.length);
		object.name = text_in(&path);
	}
	add_object(graph, object);
	if (object.rmw_handle != ID_NONE) {
		object.kind = action == ROS_PUBLISHER ? ROS_RMW_PUBLISHER : ROS_RMW_SUBSCRIPTION;
		object.handle = object.rmw_handle;
		add_object(graph, object);
	}
}

static void add_chapter(struct sum *sum, const struct attribution *chapter)
{
	vector_for_each(index, &chapter->order) {
		const struct chapter_event *event = &chapter->events.list.items[*index];
		const struct bound_meaning *meaning = ros_meaning(sum, event);
		if (meaning->action)
			add_event(graph_of(sum), chapter->schedule, event, meaning);
	}
}

#define PLAIN_SIZE offsetof(struct ros_object, name)

static void save(struct sum *sum, struct buffer *out)
{
	struct ros_object last = { 0 };
	vector_for_each(object, &graph_of(sum)->objects) {
		delta_put(out, &last, object, PLAIN_SIZE);
		text_put(out, object->name);
		last = *object;
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	for (struct ros_object object = { 0 }; varint_more(&in);) {
		delta_get(&in, &object, PLAIN_SIZE);
		object.name = text_get(&in);
		add_object(graph_of(sum), object);
	}
	if (graph_of(sum)->objects.count > LIMIT_ROS_HANDLES)
		sum->error = error_create(EFBIG, "ROS 2 defines more than the limit of %u handles",
					  LIMIT_ROS_HANDLES);
}

static void deinit(struct sum *sum)
{
	struct ros_graph *graph = graph_of(sum);
	free(graph->objects.items);
	id_map_deinit(&graph->started);
	id_map_deinit(&graph->twins);
	arena_deinit(&graph->names);
	gap_map_deinit(&graph->callback_gaps);
	gap_map_deinit(&graph->publisher_gaps);
}

/* Lookups */

static int compare_handles(const struct ros_object *a, const struct ros_object *b)
{
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->process != b->process ? COMPARE(a->process, b->process)
					: COMPARE(a->handle, b->handle);
}

static int compare_objects(const void *left, const void *right)
{
	const struct ros_object *a = left, *b = right;
	int order = compare_handles(a, b);
	return order ? order : COMPARE(a->key, b->key);
}

/* How many come before @wanted, or are equal to it. */
static size_t count_up_to(const struct ros_graph *graph, const struct ros_object *wanted)
{
	return PARTITION_POINT(i, 0, graph->objects.count,
			       compare_objects(&graph->objects.items[i], wanted) <= 0);
}

static const struct ros_object *find_latest(const struct ros_graph *graph,
					    const struct ros_object *wanted)
{
	size_t count = count_up_to(graph, wanted);
	const struct ros_object *found = count ? &graph->objects.items[count - 1] : NULL;
	return found && !compare_handles(found, wanted) ? found : NULL;
}

const struct ros_object *ros_find(struct ros_place at, unsigned int kind, int64_t handle)
{
	struct ros_object wanted = { kind, at.process, handle, at.key };
	const struct ros_object *found = find_latest(at.graph, &wanted);
	if (!found &&
	    (wanted.process = id_map_get(&at.graph->twins, (struct id_key){ at.process })))
		found = find_latest(at.graph, &wanted);
	return found;
}

/*
 * What an event of its own adds to @object, unless that was said of an earlier one at its address.
 */
static const struct ros_object *find_detail(struct ros_place at, unsigned int kind, int64_t handle,
					    const struct ros_object *object)
{
	const struct ros_object *detail = ros_find(at, kind, handle);
	bool is_reused =
		object && object != at.graph->objects.items && !compare_handles(object - 1, object);
	return detail && is_reused && detail->key < object->key ? NULL : detail;
}

const struct ros_object *ros_caller(struct ros_place at, const struct ros_object *callback)
{
	if (!callback)
		return NULL;
	if (callback->action != ROS_SUBSCRIPTION_CALLBACK)
		return ros_find(at,
				callback->action == ROS_TIMER_CALLBACK ? ROS_TIMER : ROS_SERVICE,
				callback->owner);
	const struct ros_object *object = ros_find(at, ROS_SUBSCRIPTION_OBJECT, callback->owner);
	return object ? ros_find(at, ROS_SUBSCRIPTION, object->owner) : NULL;
}

const struct ros_object *ros_node(struct ros_place at, const struct ros_object *object)
{
	if (object && object->kind == ROS_TIMER)
		object = find_detail(at, ROS_TIMER_NODE, object->handle, object);
	return object ? ros_find(at, ROS_NODE, object->owner) : NULL;
}

const struct ros_object *ros_symbol(struct ros_place at, int64_t callback)
{
	return find_detail(at, ROS_SYMBOL, callback, ros_find(at, ROS_CALLBACK, callback));
}

bool ros_may_be_replaced(struct run *run, const struct ros_object *object)
{
	if (!object || !doubt_anywhere(run, object->key))
		return false;
	const struct ros_graph *graph = run_facts(run, &ros_graph_prescan, NULL);
	const struct gap_map *gaps =
		object->kind == ROS_CALLBACK ? &graph->callback_gaps : &graph->publisher_gaps;
	return gap_in_trace(gaps, run->trace, object->key, run->key) ||
	       gap_in_trace(gaps, object->trace, object->key, run->key);
}

/* Loading */

static void find_gaps(struct gap_map *map, const struct engine *engine, uint64_t actions)
{
	const struct catalog *catalog = engine->meanings->catalog;
	AUTO(arena) arena = { 0 };
	bool *wanted = ARENA_NEW(&arena, bool, catalog->class_count);
	for (size_t i = 0; engine->schedule->gaps.list.count && i < catalog->class_count; i++)
		wanted[i] =
			BIT(vocabulary_bind(&ros_vocabulary, catalog, &catalog->classes[i], &arena)
				    ->action) &
			actions;
	gap_map_init(map, &engine->schedule->gaps, schedule_index(engine->schedule)->trace_set,
		     wanted);
}

static void number_topics(struct ros_graph *graph)
{
	AUTO_MAP firsts = { 0 };
	struct ros_object *all = graph->objects.items;
	vector_for_each(object, &graph->objects) {
		if (object->action != ROS_PUBLISHER && object->action != ROS_SUBSCRIPTION)
			continue;
		void **slot = map_slot(&firsts, object->name.bytes, object->name.length);
		struct ros_object *first = *slot = *slot ? *slot : object;
		object->topic = (uint32_t)(first - all) + 1;
		/* A queue that keeps all has the depth 0. */
		uint32_t depth =
			object->number > 0 ? (uint32_t)MIN(object->number, UINT32_MAX) : UINT32_MAX;
		first->deepest_queue = MAX(first->deepest_queue, depth);
	}
	vector_for_each(object, &graph->objects) {
		if (object->topic)
			object->deepest_queue = all[object->topic - 1].deepest_queue;
	}
}

/* The first of @kind that is of @process or of a later one; it may be past the end. */
static const struct ros_object *first_of(const struct ros_graph *graph, uint32_t kind,
					 uint32_t process)
{
	return graph->objects.items +
	       count_up_to(graph, &(struct ros_object){ kind, process, INT64_MIN, INT64_MIN });
}

static bool has_any(const struct ros_graph *graph, uint32_t kind, uint32_t process)
{
	const struct ros_object *first = first_of(graph, kind, process);
	return first != graph->objects.items + graph->objects.count && first->kind == kind &&
	       first->process == process;
}

static bool are_alike(const struct engine *engine, uint32_t a, uint32_t b)
{
	const struct thread_table *threads = &engine->schedule->threads;
	if (MAX(a, b) >= threads->processes.count)
		return false;
	const struct process *x = &threads->processes.items[a], *y = &threads->processes.items[b];
	const uint32_t *hosts = engine->clocks->hosts.of_trace;
	return x->pid == y->pid && x->trace != y->trace && hosts[x->trace] == hosts[y->trace] &&
	       thread_at(threads, x->main_thread)->pid_namespace ==
		       thread_at(threads, y->main_thread)->pid_namespace;
}

/*
 * One session may record only the definitions, and a later one the rest. So a process that starts
 * a callback has a twin if just one of its host and pid, which starts none, defines that callback.
 */
static uint32_t find_twin(const struct ros_graph *graph, const struct engine *engine,
			  const struct ros_object *start)
{
	uint32_t twin = 0;
	for (const struct ros_object *next = graph->objects.items;
	     next->kind == ROS_CALLBACK && next->process < UINT32_MAX;
	     next = first_of(graph, ROS_CALLBACK, next->process + 1)) {
		if (!are_alike(engine, next->process, start->process) ||
		    has_any(graph, ROS_CALLBACK_START, next->process) ||
		    !find_latest(graph, &(struct ros_object){ ROS_CALLBACK, next->process,
							      start->handle, start->key }))
			continue;
		if (twin)
			return 0;
		twin = next->process;
	}
	return twin;
}

static bool is_named(const struct ros_graph *graph, const struct ros_object *start)
{
	struct ros_place at = { graph, start->process, start->key };
	return ros_caller(at, ros_find(at, ROS_CALLBACK, start->handle));
}

static const char *why_unnamed(const struct ros_graph *graph, const struct engine *engine,
			       const struct ros_object *start)
{
	const struct meanings *meanings = engine->meanings;
	if (!trace_declares(meanings->catalog, meanings->traces[start->trace].trace->schema->class,
			    "ros2:rcl_node_init"))
		return "the events that name them are not enabled, or tracing began after its "
		       "nodes did; enable ros2:*, and start tracing first";
	if (!has_any(graph, ROS_NODE, start->process))
		return "tracing began after its nodes did, and ROS 2 tells names only as it makes "
		       "them; start tracing first";
	return "tracing began after they were made, or the events that name them were lost or "
	       "not enabled";
}

static void log_unnamed(const struct ros_graph *graph, const struct engine *engine,
			const struct ros_object *start)
{
	const struct thread_table *threads = &engine->schedule->threads;
	AUTO_BUFFER message = { 0 };
	buffer_puts(&message, "spans/callbacks: callbacks of ");
	if (start->process < threads->processes.count)
		buffer_printf(&message, "process %" PRId64,
			      threads->processes.items[start->process].pid);
	else
		buffer_puts(&message, "a process");
	buffer_printf(&message, " have no names: %s", why_unnamed(graph, engine, start));
	engine_log(engine, buffer_string(&message));
}

/* Returns a hash of all that lookups depend on. */
static uint64_t complete(struct ros_graph *graph, const struct engine *engine)
{
	vector_sort(&graph->objects, compare_objects);
	number_topics(graph);
	uint64_t hash = 0;
	uint32_t last_logged = 0, logged = 0;
	vector_for_each(object, &graph->objects) {
		if (object->kind != ROS_CALLBACK_START) {
			hash = hash_string(hash_bytes(hash, object, PLAIN_SIZE),
					   object->name.bytes);
			continue;
		}
		if (object->process == last_logged || is_named(graph, object))
			continue;
		struct id_entry *twin =
			id_map_entry(&graph->twins, (struct id_key){ object->process });
		if (!twin->value)
			id_map_set(&graph->twins, twin, find_twin(graph, engine, object));
		hash = hash_u64(hash, (uint64_t)object->process << 32 | twin->value);
		if (is_named(graph, object))
			continue;
		last_logged = object->process;
		if (logged++ < MOST_LOGGED)
			log_unnamed(graph, engine, object);
	}
	return hash;
}

static void destroy(void *facts)
{
	deinit(facts);
	free(facts);
}

static struct error *load(struct engine *engine, void **facts, uint64_t *hash)
{
	static const struct reducer reducer = {
		.name = "ROS 2 graph",
		.version = 1,
		.size = sizeof(struct ros_graph),
		.add_chapter = add_chapter,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct ros_graph *graph = *facts = xcalloc(1, sizeof(*graph));
	struct error *err = ros_scan(engine, &reducer, ROS_DEFINITIONS | BIT(ROS_CALLBACK_START),
				     NULL, 0, &graph->sum);
	if (err) {
		destroy(graph);
		return err;
	}
	find_gaps(&graph->callback_gaps, engine,
		  BIT(ROS_SUBSCRIPTION_CALLBACK) | BIT(ROS_SERVICE_CALLBACK) |
			  BIT(ROS_TIMER_CALLBACK));
	find_gaps(&graph->publisher_gaps, engine, BIT(ROS_PUBLISHER));
	*hash = complete(graph, engine);
	return NULL;
}

const struct prescan ros_graph_prescan = { load, destroy };
