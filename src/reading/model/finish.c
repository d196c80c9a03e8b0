/* Derives what decoders and formats need from a trace class that a parser has filled. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>

#include "model/locate.h"
#include "model/loss.h"

#define FIELD_WEIGHT 16

/* Where the next field class goes. */
struct position {
	uint32_t order;
	uint32_t slot;
	int depth;
	enum scope scope;
	struct locator *locator;
};

static uint32_t add_weight(uint32_t weight, size_t more)
{
	return (uint32_t)MIN((uint64_t)weight + more, (uint64_t)LIMIT_EVENT_WEIGHT + 1);
}

static struct error *lay_out(struct field_class *class, struct position *at);

static struct error *lay_out_members(struct field_class *class, struct position *at)
{
	uint32_t first_slot = at->slot, end_slot = at->slot;
	for (size_t i = 0; i < class->member_count; i++) {
		const struct member *member = &class->members[i];
		if (class->type == FIELD_VARIANT)
			at->slot = first_slot;
		TRY(lay_out(member->class, at));
		end_slot = MAX(end_slot, at->slot);
		size_t name_bytes = member->name ? strlen(member->name) : 0;
		trace_class_count_steps(at->locator->trace, 0, name_bytes);
		uint32_t weight = add_weight(member->class->weight, name_bytes);
		if (class->type == FIELD_VARIANT) {
			class->weight = MAX(class->weight, weight);
		} else {
			class->weight = add_weight(class->weight, weight);
			class->alignment = MAX(class->alignment, member->class->alignment);
		}
	}
	at->slot = end_slot;
	return NULL;
}

static struct error *lay_out_contents(struct field_class *class, struct position *at)
{
	switch (class->type) {
	case FIELD_STRUCT:
	case FIELD_VARIANT:
		return lay_out_members(class, at);
	case FIELD_OPTIONAL:
		TRY(lay_out(class->element, at));
		class->weight = class->element->weight;
		return NULL;
	case FIELD_ARRAY: {
		uint32_t next_slot = at->slot;
		at->slot = 0;
		TRY(lay_out(class->element, at));
		at->slot = next_slot;
		class->alignment = MAX(class->alignment, class->element->alignment);
		return NULL;
	}
	case FIELD_VARINT:
	case FIELD_STRING:
	case FIELD_BLOB:
		class->alignment = MAX(class->alignment, 8);
		return NULL;
	default:
		return NULL;
	}
}

/* Where a label starts or stops applying. */
struct label_edge {
	wide_int at;
	int64_t length; /* negative where it stops */
};

static int compare_label_edges(const void *left, const void *right)
{
	const struct label_edge *a = left, *b = right;
	return a->at != b->at ? COMPARE(a->at, b->at) : COMPARE(a->length, b->length);
}

/* The most that the labels of one value add up to. */
static uint32_t integer_label_weight(const struct field_class *class)
{
	AUTO_VECTOR(struct label_edge) edges = { 0 };
	for (size_t i = 0; i < class->mapping_count; i++) {
		const struct range_set *set = &class->mappings[i].set;
		int64_t length = (int64_t)strlen(class->mappings[i].label);
		for (const struct range *r = set->ranges; r < set->ranges + set->count; r++) {
			if (r->low > r->high)
				continue;
			vector_push(&edges, (struct label_edge){ r->low, length });
			vector_push(&edges, (struct label_edge){ r->high + 1, -length });
		}
	}
	vector_sort(&edges, compare_label_edges);
	int64_t sum = 0, most = 0;
	vector_for_each(edge, &edges) {
		sum += edge->length;
		most = MAX(most, sum);
	}
	return add_weight(0, (size_t)most);
}

static uint32_t flag_weight(const struct field_class *class)
{
	uint32_t weight = 0;
	for (size_t i = 0; i < class->mapping_count; i++)
		weight = add_weight(weight, strlen(class->mappings[i].label));
	return weight;
}

/* Every use of an alias shares its mappings, which are weighed only once. */
static uint32_t shared_label_weight(const struct field_class *class, struct map *known)
{
	uintptr_t key[] = { (uintptr_t) class->mappings, class->mapping_count, class->type };
	void **weight = map_slot(known, key, sizeof(key));
	if (!*weight)
		*weight = (void *)(uintptr_t)(class->type == FIELD_BIT_MAP
						      ? flag_weight(class)
						      : integer_label_weight(class));
	return (uint32_t)(uintptr_t)*weight;
}

static struct error *lay_out(struct field_class *class, struct position *at)
{
	if (at->depth++ > LIMIT_NESTING)
		return field_class_too_deep();
	if (class->alignment > LIMIT_ALIGNMENT)
		return error_create(EFBIG, "alignment %" PRIu32 " is past the limit of %u bits",
				    class->alignment, LIMIT_ALIGNMENT);
	class->alignment = MAX(class->alignment, 1);
	class->hidden_in_text |= at->scope >= SCOPE_BODY_FIRST && class->roles & CLOCK_ROLES;
	class->order = at->order++;
	class->slot = at->slot;
	class->weight = field_has_labels(class)
				? shared_label_weight(class, &at->locator->label_weights)
				: 0;
	if (!trace_class_count_steps(at->locator->trace, 0, class->weight))
		return trace_class_check_steps(at->locator->trace);
	at->slot += class->type != FIELD_STRUCT;
	TRY(lay_out_contents(class, at));
	class->weight = add_weight(class->weight, FIELD_WEIGHT);
	class->slot_count = at->slot - class->slot;
	class->last_order = at->order - 1;
	at->depth--;
	return NULL;
}

/* @slot is the first free slot of the scope's frame, and moves past the scope. */
static struct error *finish_scope(struct locator *locator, enum scope scope,
				  struct field_class *root, uint32_t *slot)
{
	struct position at = { .slot = *slot, .scope = scope, .locator = locator };
	struct error *err = root ? lay_out(root, &at) : NULL;
	if (!err && root && root->weight > LIMIT_EVENT_WEIGHT)
		err = error_create(EFBIG, "its names alone are past the limit on a line's length");
	if (!err)
		err = locator_resolve(locator, scope, root);
	*slot = at.slot;
	return error_prefix(err, "%s", scope_name(scope));
}

static struct error *finish_event(struct locator *locator, struct event_class *event, uint32_t slot)
{
	locator_begin_class(locator, OWNER_EVENT);
	TRY(finish_scope(locator, SCOPE_SPECIFIC_CONTEXT, event->specific_context, &slot));
	TRY(finish_scope(locator, SCOPE_PAYLOAD, event->payload, &slot));
	event->slot_count = slot;
	return NULL;
}

static int compare_events(const void *left, const void *right)
{
	const struct event_class *a = *(struct event_class *const *)left;
	const struct event_class *b = *(struct event_class *const *)right;
	return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->index, b->index);
}

static struct error *lose(struct trace_class *trace, struct place place, const char *cost,
			  struct error *cause)
{
	if (place.line)
		error_prefix(cause, "line %zu", place.line);
	return trace_class_lose(trace, place.offset, cost, cause);
}

/* Nothing says which of the two the tracer meant, so both are lost. */
static struct error *check_event_id(struct event_class *earlier, const struct event_class *event)
{
	if (earlier->id != event->id || (earlier->unreadable && event->unreadable))
		return NULL;
	earlier->unreadable = true;
	return error_create(EINVAL, "event classes `%s` and `%s` both have id %" PRIu64,
			    event_class_name(earlier), event_class_name(event), event->id);
}

static struct error *finish_events(struct locator *locator, struct stream_class *stream,
				   uint32_t slot)
{
	sort(stream->events, stream->event_count, sizeof(struct event_class *), compare_events);
	for (size_t i = 0; i < stream->event_count; i++) {
		struct event_class *event = stream->events[i];
		struct error *err = i ? check_event_id(stream->events[i - 1], event) : NULL;
		if (!err && !event->unreadable)
			err = error_prefix(finish_event(locator, event, slot), "event class `%s`",
					   event_class_name(event));
		event->unreadable |= err != NULL;
		TRY(lose(locator->trace, event->place, COST_EVENT,
			 error_prefix(err, "stream class %" PRIu64, stream->id)));
	}
	return NULL;
}

static struct error *finish_stream(struct locator *locator, struct stream_class *stream,
				   uint32_t *slot)
{
	locator_begin_class(locator, OWNER_STREAM);
	TRY(finish_scope(locator, SCOPE_PACKET_CONTEXT, stream->packet_context, &(uint32_t){ 0 }));
	TRY(finish_scope(locator, SCOPE_EVENT_HEADER, stream->event_header, &(uint32_t){ 0 }));
	return finish_scope(locator, SCOPE_COMMON_CONTEXT, stream->common_context, slot);
}

static void list_events_by_stream(struct trace_class *trace)
{
	vector_for_each(event, &trace->events)
		(*event)->stream->event_count++;
	vector_for_each(stream, &trace->streams) {
		(*stream)->events =
			ARENA_NEW(&trace->arena, struct event_class *, (*stream)->event_count);
		(*stream)->event_count = 0;
	}
	vector_for_each(event, &trace->events) {
		struct stream_class *stream = (*event)->stream;
		stream->events[stream->event_count++] = *event;
	}
}

static int compare_streams(const void *a, const void *b)
{
	return COMPARE((*(struct stream_class *const *)a)->id,
		       (*(struct stream_class *const *)b)->id);
}

struct error *trace_class_finish(struct trace_class *trace)
{
	assert(!trace->register_count); /* only once */
	vector_for_each(clock, &trace->clocks) {
		assert((*clock)->frequency);
		wide_int offset = clock_class_ns(*clock, 0);
		(*clock)->offset_overflows = offset <= INT64_MIN || offset >= INT64_MAX;
	}
	list_events_by_stream(trace);
	vector_sort(&trace->streams, compare_streams);

	AUTO(locator) locator = { .trace = trace };
	trace->register_count = 1;
	TRY(finish_scope(&locator, SCOPE_PACKET_HEADER, trace->packet_header, &(uint32_t){ 0 }));
	for (uint32_t i = 0; i < trace->streams.count; i++) {
		struct stream_class *stream = trace->streams.items[i];
		struct error *err = NULL;
		uint32_t slot = 0;
		stream->trace = trace;
		stream->index = i;
		if (i && stream->id == trace->streams.items[i - 1]->id) {
			trace->streams.items[i - 1]->unreadable = true;
			err = error_create(EINVAL, "two stream classes have id %" PRIu64,
					   stream->id);
		} else if (!stream->unreadable) {
			err = error_prefix(finish_stream(&locator, stream, &slot),
					   "stream class %" PRIu64, stream->id);
		}
		stream->unreadable |= err != NULL;
		TRY(stream->unreadable ? lose(trace, stream->place, COST_STREAM, err)
				       : finish_events(&locator, stream, slot));
	}
	return trace_class_drop_unreadable(trace);
}
