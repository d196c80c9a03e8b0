#include "trace/schema.h"

#include "model/share.h"
#include "parser/metadata.h"

struct schema_pool {
	atomic_uint references;
	struct map declarations;
	struct code_pool *code;
};

struct schema_pool *schema_pool_create(void)
{
	struct schema_pool *pool = xcalloc(1, sizeof(*pool));
	pool->code = code_pool_create();
	return schema_pool_get(pool);
}

struct schema_pool *schema_pool_get(struct schema_pool *pool)
{
	pool->references++;
	return pool;
}

void schema_pool_put(struct schema_pool *pool)
{
	if (!pool || --pool->references)
		return;
	code_pool_destroy(pool->code);
	map_deinit(&pool->declarations);
	free(pool);
}

static bool has_only_grown(const struct schema *schema, const struct schema_request *request)
{
	const struct schema *earlier = request->earlier;
	return earlier && earlier->size <= schema->size &&
	       earlier->hash ==
		       schema_hash(&request->correction, request->source.data, earlier->size) &&
	       earlier->class->environment.count == schema->class->environment.count &&
	       schema_covers(schema, earlier);
}

struct error *schema_parse(const struct schema_request *request, struct schema **ret)
{
	struct trace_class *class;
	TRY(metadata_parse(&request->source, &class));
	struct error *err = trace_class_correct(class, &request->correction);
	if (err) {
		trace_class_destroy(class);
		return err;
	}
	struct schema *schema = *ret = xcalloc(1, sizeof(*schema));
	schema->references = 1;
	schema->class = class;
	if (request->pool) {
		schema->pool = schema_pool_get(request->pool);
		schema->class = trace_class_share(class, &request->pool->declarations);
		trace_class_destroy(class);
	}
	schema->code = trace_code_create(schema->class, schema->pool ? schema->pool->code : NULL);
	schema->size = request->source.size;
	schema->hash = schema_hash(&request->correction, request->source.data, schema->size);
	schema->lineage =
		has_only_grown(schema, request) ? request->earlier->lineage : schema->hash;
	return NULL;
}

struct schema *schema_get(struct schema *schema)
{
	schema->references++;
	return schema;
}

void schema_put(struct schema *schema)
{
	if (!schema || --schema->references)
		return;
	trace_code_destroy(schema->code);
	trace_class_destroy(schema->class);
	schema_pool_put(schema->pool);
	free(schema);
}

static uint64_t hash_entry(uint64_t seed, const struct environment_entry *entry)
{
	seed = hash_u64(seed, !entry ? 0 : entry->text ? 1 : 2);
	if (!entry)
		return seed;
	return entry->text ? hash_string(seed, entry->text)
			   : hash_bytes(seed, &entry->integer, sizeof(entry->integer));
}

uint64_t schema_identity(const struct schema *schema)
{
	const struct identity *identity = &schema->class->identity;
	if (!identity->uid)
		return 0;
	uint64_t hash = hash_string(0, identity->uid);
	hash = hash_string(hash, identity->namespace ? identity->namespace : "");
	hash = hash_string(hash, identity->name ? identity->name : "");
	/* These entries of the environment are on every line of text. The others shape nothing. */
	static const char *const names[] = { "hostname", "procname", "vpid" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		hash = hash_entry(hash, trace_class_environment(schema->class, names[i]));
	return hash | 1;
}

static bool same_ranges(const struct range_set *a, const struct range_set *b)
{
	return a->count == b->count &&
	       (!a->count || memcmp(a->ranges, b->ranges, a->count * sizeof(*a->ranges)) == 0);
}

static bool same_location(const struct location *a, const struct location *b)
{
	if (a->absolute != b->absolute || a->length != b->length ||
	    (a->absolute && a->origin != b->origin))
		return false;
	for (size_t i = 0; i < a->length; i++) {
		if (!streq_or_null(a->path[i], b->path[i]))
			return false;
	}
	return true;
}

static bool same_encoding(const struct field_class *a, const struct field_class *b)
{
	/* Not with ||: see struct load about GCC 14.2 and tests of adjacent members. */
	if ((a->type ^ b->type) | (a->extent ^ b->extent) | (a->alignment ^ b->alignment) |
	    (a->bits ^ b->bits) | (a->unit ^ b->unit) | (a->is_signed ^ b->is_signed) |
	    (a->big_endian ^ b->big_endian) | (a->bits_reversed ^ b->bits_reversed) |
	    (a->is_union ^ b->is_union) | (a->length ^ b->length) | (a->roles ^ b->roles))
		return false;
	return !field_has_location(a) || same_location(&a->location, &b->location);
}

static bool same_display(const struct field_class *a, const struct field_class *b)
{
	if (a->base != b->base || field_has_labels(a) != field_has_labels(b))
		return false;
	if (!field_has_labels(a))
		return true;
	for (size_t i = 0; i < MIN(a->mapping_count, b->mapping_count); i++) {
		if (!streq(a->mappings[i].label, b->mappings[i].label) ||
		    !same_ranges(&a->mappings[i].set, &b->mappings[i].set))
			return false;
	}
	return a->mapping_count == b->mapping_count;
}

/* Headers are not @shown, so their labels may differ, as when they list the event classes. */
static bool same_fields(const struct field_class *a, const struct field_class *b, bool shown)
{
	if (!a || !b || a == b)
		return a == b;
	if (!same_encoding(a, b) || a->hidden != b->hidden ||
	    a->hidden_in_text != b->hidden_in_text)
		return false;
	shown &= field_is_shown(a);
	if (field_has_element(a))
		return same_ranges(&a->selected_by, &b->selected_by) &&
		       same_fields(a->element, b->element, shown);
	if (!field_has_members(a))
		return !shown || same_display(a, b);
	for (size_t i = 0; i < MIN(a->member_count, b->member_count); i++) {
		const struct member *ours = &a->members[i], *theirs = &b->members[i];
		if (!streq_or_null(ours->name, theirs->name) ||
		    ours->namesake != theirs->namesake ||
		    !same_ranges(&ours->selected_by, &theirs->selected_by) ||
		    !same_fields(ours->class, theirs->class, shown))
			return false;
	}
	return a->member_count == b->member_count;
}

static bool same_clock(const struct clock_class *a, const struct clock_class *b)
{
	if (!a || !b)
		return a == b;
	return a->frequency == b->frequency && a->offset_seconds == b->offset_seconds &&
	       a->offset_cycles == b->offset_cycles &&
	       correction_equal(&a->correction, &b->correction);
}

static bool stream_covers(const struct stream_class *stream, const struct stream_class *other)
{
	if (!stream || !same_clock(stream->clock, other->clock) ||
	    !same_fields(stream->packet_context, other->packet_context, true) ||
	    !same_fields(stream->event_header, other->event_header, false) ||
	    !same_fields(stream->common_context, other->common_context, true))
		return false;
	for (size_t i = 0; i < other->event_count; i++) {
		const struct event_class *theirs = other->events[i];
		const struct event_class *ours = stream_class_event(stream, theirs->id);
		if (!ours || !streq(event_class_name(ours), event_class_name(theirs)) ||
		    !same_fields(ours->specific_context, theirs->specific_context, true) ||
		    !same_fields(ours->payload, theirs->payload, true))
			return false;
	}
	return true;
}

bool schema_covers(const struct schema *schema, const struct schema *other)
{
	const struct trace_class *ours = schema->class, *theirs = other->class;
	if (schema->hash == other->hash)
		return true;
	vector_for_each(stream, &theirs->streams) {
		if (!stream_covers(trace_class_stream(ours, (*stream)->id), *stream))
			return false;
	}
	return ours->lengths_in_bytes == theirs->lengths_in_bytes &&
	       trace_class_carries_clock(ours) == trace_class_carries_clock(theirs) &&
	       same_fields(ours->packet_header, theirs->packet_header, false);
}
