#include "decode/code.h"

#include <assert.h>

#include "base/interrupt.h"
#include "base/map.h"

/* Unused ids that a table indexed by id may have, beyond seven for each class. */
#define DENSE_IDS 2048

struct code_pool {
	pthread_mutex_t mutex; /* over the rest, and over the compiling of each code that uses it */
	struct arena arena;
	struct map bodies; /* by their scopes' field classes */
};

struct trace_code {
	struct code_pool *pool;
	bool owns_pool;
	struct arena arena;
	struct program packet_header;
	_Atomic(struct stream_code *) streams[];
};

struct code_pool *code_pool_create(void)
{
	struct code_pool *pool = xcalloc(1, sizeof(*pool));
	pthread_mutex_init(&pool->mutex, NULL);
	return pool;
}

void code_pool_destroy(struct code_pool *pool)
{
	pthread_mutex_destroy(&pool->mutex);
	arena_deinit(&pool->arena);
	map_deinit(&pool->bodies);
	free(pool);
}

struct trace_code *trace_code_create(const struct trace_class *class, struct code_pool *pool)
{
	assert(class->register_count); /* it is finished */
	struct trace_code *code =
		xcalloc(1, sizeof(*code) + class->streams.count * sizeof(code->streams[0]));
	code->owns_pool = !pool;
	code->pool = pool ? pool : code_pool_create();
	code->packet_header = program_compile(&code->arena, class->packet_header);
	return code;
}

void trace_code_destroy(struct trace_code *code)
{
	if (!code)
		return;
	if (code->owns_pool)
		code_pool_destroy(code->pool);
	arena_deinit(&code->arena);
	free(code);
}

const struct program *trace_code_packet_header(const struct trace_code *code)
{
	return &code->packet_header;
}

static struct stream_code *compile_stream(struct trace_code *trace,
					  const struct stream_class *class)
{
	struct arena *arena = &trace->arena;
	struct stream_code *code = ARENA_NEW(arena, struct stream_code, 1);
	code->class = class;
	code->trace = trace;
	code->packet_context = program_compile(arena, class->packet_context);
	code->event_header = program_compile(arena, class->event_header);
	code->quick = quick_header_compile(&code->event_header, class->event_header);
	size_t count = class->event_count;
	if (count == 1 && !field_find_role(class->event_header, ROLE_EVENT_CLASS_ID))
		code->default_id = class->events[0]->id;
	/* A tracer numbers all events that it knows, and declares only those that are enabled. */
	if (count && class->events[count - 1]->id < 8 * count + DENSE_IDS)
		code->dense_count = class->events[count - 1]->id + 1;
	code->events = ARENA_NEW(arena, struct event_code, code->dense_count);
	if (!code->dense_count)
		code->sparse = ARENA_NEW(arena, struct event_code, count);
	for (size_t i = 0; i < count; i++) {
		struct event_code *event =
			code->sparse ? &code->sparse[i] : &code->events[class->events[i]->id];
		assert(!i || class->events[i - 1]->id < class->events[i]->id);
		event->class = class->events[i];
		event->index = event->class->index;
		code->most_slots = MAX(code->most_slots, event->class->slot_count);
	}
	return code;
}

const struct stream_code *trace_code_stream(struct trace_code *code,
					    const struct stream_class *class)
{
	_Atomic(struct stream_code *) *slot = &code->streams[class->index];
	if (!*slot) {
		SCOPED_LOCK(&code->pool->mutex);
		if (!*slot)
			*slot = compile_stream(code, class);
	}
	return *slot;
}

static struct program shared_body(struct code_pool *pool, const struct event_class *class)
{
	struct scopes scopes = event_class_scopes(class);
	void **slot = map_slot(&pool->bodies, &scopes.of[SCOPE_BODY_FIRST],
			       SCOPE_BODY_COUNT * sizeof(struct field_class *));
	if (!*slot) {
		struct program body = program_compile_body(&pool->arena, class);
		*slot = arena_memdup(&pool->arena, &body, sizeof(body));
	}
	return *(struct program *)*slot;
}

static NOINLINE void compile_event(const struct stream_code *stream, struct event_code *code)
{
	struct code_pool *pool = stream->trace->pool;
	SCOPED_LOCK(&pool->mutex);
	if (code->compiled)
		return;
	const struct event_class *class = code->class;
	code->body = shared_body(pool, class);
	code->slot_count = class->slot_count;
	const struct op *plain = program_plain_run(&code->body);
	code->plain = plain && plain->run.bits % 8 == 0 ? plain : NULL;
	code->compiled = true;
}

static int compare_id(const void *id, const void *event)
{
	return COMPARE(*(const uint64_t *)id, ((const struct event_code *)event)->class->id);
}

const struct event_code *stream_code_event(const struct stream_code *code, uint64_t id)
{
	struct event_code *event = NULL;
	if (id < code->dense_count)
		event = &code->events[id];
	else if (code->sparse)
		event = bsearch(&id, code->sparse, code->class->event_count, sizeof(*event),
				compare_id);
	if (!event || !event->class)
		return NULL;
	if (!event->compiled)
		compile_event(code, event);
	return event;
}
