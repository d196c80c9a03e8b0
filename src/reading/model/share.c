/*
 * Objects are interned from the leaves up. Once all that an object points to is interned, it equals
 * another exactly if their bytes do. Stray bytes in padding can only cost a second copy.
 */
#include "model/share.h"

/* Text is cut after one line in this many, chosen by hash, so equal parts are cut alike. */
#define LINES_PER_PIECE 32

struct sharer {
	struct map *shared;
	struct map copies; /* by the original's address: every use of an alias has the same ones */
	struct trace_class *trace; /* the copy */
};

static const char *share_name(struct sharer *sharer, const char *name)
{
	return name ? map_intern(sharer->shared, name, strlen(name) + 1) : NULL;
}

static void **copy_slot(struct sharer *sharer, const void *original, size_t count)
{
	const uintptr_t key[] = { (uintptr_t)original, count };
	return map_slot(&sharer->copies, key, sizeof(key));
}

/* Unlike names, these have no limit on their length times their uses. */
static const char *share_long_text(struct sharer *sharer, const char *text)
{
	if (!text)
		return NULL;
	void **copy = copy_slot(sharer, text, 0);
	if (!*copy)
		*copy = (void *)share_name(sharer, text);
	return *copy;
}

static const struct range *share_ranges(struct sharer *sharer, struct range_set set)
{
	if (!set.count)
		return NULL;
	void **copy = copy_slot(sharer, set.ranges, set.count);
	if (!*copy)
		*copy = map_intern(sharer->shared, set.ranges, set.count * sizeof(*set.ranges));
	return *copy;
}

static const struct mapping *share_mappings(struct sharer *sharer, const struct field_class *class)
{
	size_t count = class->mapping_count, size = count * sizeof(*class->mappings);
	void **copy = copy_slot(sharer, class->mappings, count);
	if (*copy)
		return *copy;
	AUTO_POINTER(struct mapping) mappings = xmemdup(class->mappings, size);
	for (struct mapping *mapping = mappings; mapping < mappings + count; mapping++) {
		mapping->label = share_name(sharer, mapping->label);
		mapping->set.ranges = share_ranges(sharer, mapping->set);
	}
	return *copy = map_intern(sharer->shared, mappings, size);
}

static const char *const *share_path(struct sharer *sharer, const struct location *location)
{
	AUTO_POINTER(const char *) path = xcalloc(location->length, sizeof(*path));
	for (size_t i = 0; i < location->length; i++)
		path[i] = share_name(sharer, location->path[i]);
	return map_intern(sharer->shared, path, location->length * sizeof(*path));
}

static struct field_class *share_field(struct sharer *sharer, const struct field_class *class);

static struct member *share_members(struct sharer *sharer, const struct field_class *class)
{
	size_t count = class->member_count, size = count * sizeof(*class->members);
	if (!count)
		return NULL;
	AUTO_POINTER(struct member) members = xmemdup(class->members, size);
	for (struct member *member = members; member < members + count; member++) {
		member->name = share_name(sharer, member->name);
		member->class = share_field(sharer, member->class);
		member->selected_by.ranges = share_ranges(sharer, member->selected_by);
		member->attributes = share_long_text(sharer, member->attributes);
	}
	return map_intern(sharer->shared, members, size);
}

static struct field_class *share_field(struct sharer *sharer, const struct field_class *class)
{
	if (!class)
		return NULL;
	struct field_class copy;
	memcpy(&copy, class, sizeof(copy));
	copy.attributes = share_long_text(sharer, class->attributes);
	copy.location.path =
		field_has_location(class) ? share_path(sharer, &class->location) : NULL;
	if (field_has_members(class)) {
		copy.members = share_members(sharer, class);
	} else if (field_has_element(class)) {
		copy.element = share_field(sharer, class->element);
		copy.selected_by.ranges = share_ranges(sharer, class->selected_by);
	} else if (class->type == FIELD_BLOB) {
		copy.media_type = share_long_text(sharer, class->media_type);
	} else {
		copy.mappings = field_has_labels(class) ? share_mappings(sharer, class) : NULL;
	}
	return map_intern(sharer->shared, &copy, sizeof(copy));
}

/* For what tells one trace from the next, and so would only fill the set. */
static const char *own_text(struct sharer *sharer, const char *text)
{
	return text ? arena_strdup(&sharer->trace->arena, text) : NULL;
}

static struct identity copy_identity(struct sharer *sharer, const struct identity *identity)
{
	return (struct identity){ share_name(sharer, identity->namespace),
				  share_name(sharer, identity->name),
				  own_text(sharer, identity->uid) };
}

static const struct clock_class *copy_clock(struct sharer *sharer, const struct clock_class *clock)
{
	void **slot = copy_slot(sharer, clock, 0);
	if (*slot)
		return *slot;
	struct clock_class *copy = *slot = trace_class_add_clock(sharer->trace);
	*copy = *clock;
	copy->id = share_name(sharer, clock->id);
	copy->identity = copy_identity(sharer, &clock->identity);
	copy->description = share_name(sharer, clock->description);
	copy->named_origin = copy_identity(sharer, &clock->named_origin);
	copy->attributes = share_name(sharer, clock->attributes);
	return copy;
}

static void copy_event(struct sharer *sharer, const struct event_class *event,
		       struct event_class *copy)
{
	*copy = *event;
	copy->identity = copy_identity(sharer, &event->identity);
	copy->specific_context = share_field(sharer, event->specific_context);
	copy->payload = share_field(sharer, event->payload);
	copy->attributes = share_name(sharer, event->attributes);
	copy->emf_uri = share_name(sharer, event->emf_uri);
}

/* The copy's events must be there already. */
static void copy_stream(struct sharer *sharer, const struct stream_class *stream)
{
	struct trace_class *trace = sharer->trace;
	struct stream_class *copy = trace_class_add_stream(trace, stream->id);
	*copy = *stream;
	copy->identity = copy_identity(sharer, &stream->identity);
	copy->clock = stream->clock ? copy_clock(sharer, stream->clock) : NULL;
	copy->packet_context = share_field(sharer, stream->packet_context);
	copy->event_header = share_field(sharer, stream->event_header);
	copy->common_context = share_field(sharer, stream->common_context);
	copy->attributes = share_name(sharer, stream->attributes);
	copy->trace = trace;
	copy->events = ARENA_NEW(&trace->arena, struct event_class *, stream->event_count);
	for (size_t i = 0; i < stream->event_count; i++) {
		copy->events[i] = trace->events.items[stream->events[i]->index];
		copy->events[i]->stream = copy;
	}
}

static void copy_classes(struct sharer *sharer, const struct trace_class *original)
{
	struct trace_class *trace = sharer->trace;
	vector_for_each(clock, &original->clocks)
		copy_clock(sharer, *clock);
	size_t count = original->events.count;
	struct event_class *events = ARENA_NEW(&trace->arena, struct event_class, count);
	vector_reserve(&trace->events, count);
	for (size_t i = 0; i < count; i++) {
		copy_event(sharer, original->events.items[i], &events[i]);
		vector_push(&trace->events, &events[i]);
	}
	vector_for_each(stream, &original->streams)
		copy_stream(sharer, *stream);
}

static size_t piece_length(const char *text, size_t size)
{
	const char *end = text + size;
	for (const char *line = text, *next; (next = memchr(line, '\n', (size_t)(end - line)));
	     line = next + 1) {
		if (hash_bytes(0, line, (size_t)(next - line)) % LINES_PER_PIECE == 0 &&
		    next - text >= LINES_PER_PIECE * 8)
			return (size_t)(next + 1 - text);
	}
	return size;
}

static void share_text(struct sharer *sharer, const char *text, size_t size)
{
	for (size_t done = 0, length; done < size; done += length) {
		length = piece_length(text + done, size - done);
		vector_push(&sharer->trace->text_pieces,
			    (struct text_piece){ map_intern(sharer->shared, text + done, length),
						 length });
	}
}

struct trace_class *trace_class_share(const struct trace_class *trace, struct map *shared)
{
	struct trace_class *copy = trace_class_create(trace->dialect);
	struct sharer sharer = { .shared = shared, .trace = copy };
	copy->identity = copy_identity(&sharer, &trace->identity);
	copy->has_uuid = trace->has_uuid;
	memcpy(copy->uuid, trace->uuid, UUID_SIZE);
	copy->lengths_in_bytes = trace->lengths_in_bytes;
	copy->packet_header = share_field(&sharer, trace->packet_header);
	copy->attributes = own_text(&sharer, trace->attributes);
	copy->preamble_attributes = own_text(&sharer, trace->preamble_attributes);
	vector_for_each(entry, &trace->environment)
		vector_push(&copy->environment,
			    (struct environment_entry){ share_name(&sharer, entry->name),
							own_text(&sharer, entry->text),
							entry->integer });
	copy_classes(&sharer, trace);
	share_text(&sharer, trace->text, trace->text_length);
	vector_for_each(loss, &trace->losses)
		vector_push(&copy->losses,
			    (struct lost_declaration){ loss->offset, own_text(&sharer, loss->cause),
						       own_text(&sharer, loss->cost) });
	copy->lost_unknown_stream = trace->lost_unknown_stream;
	copy->lost_unknown_event = trace->lost_unknown_event;
	copy->register_count = trace->register_count;
	map_deinit(&sharer.copies);
	return copy;
}
