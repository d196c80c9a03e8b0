#include "trace/identify.h"

#include <inttypes.h>

static void take_claim(struct data_file *data_file, size_t index)
{
	const struct claim *claim = &data_file->claims.list.items[index];
	data_file->claim = index;
	data_file->class =
		trace_class_stream(data_file->chunk->trace->schema->class, claim->class_id);
	data_file->has_id = claim->has_id;
	data_file->id = claim->id;
	data_file->begin = claim->begin;
}

static void set_claims(struct trace_set *trace_set, struct data_file *data_file,
		       const struct claims *claims)
{
	if (!claims->list.count)
		return;
	data_file->claims = *claims;
	data_file->claims.list.items = vector_to_arena(&claims->list, &trace_set->arena);
	take_claim(data_file, 0);
}

void identify_start_framer(struct framer *framer, struct data_file *data_file, bool growing,
			   struct problems *problems)
{
	framer_init(framer, &data_file->file, data_file->chunk->trace->schema, growing, problems);
	framer->signature = data_file->chunk->signature;
}

/* Unless @err is NULL. */
static void ignore_file(struct trace_set *trace_set, struct data_file *data_file, struct error *err)
{
	if (!err)
		return;
	problems_add(&trace_set->problems, data_file->file.name, 0, "ignored the file", "%s",
		     err->message);
	data_file->unreadable = true;
	data_file->class = NULL;
	error_destroy(err);
}

/* If it has only grown since @before, its first packets need no second look. */
static bool has_grown_alike(struct data_file *data_file, const struct data_file *before,
			    bool growing)
{
	if (!before->claims.agreed_offset || data_file->file.state.size <= before->file.state.size)
		return false;
	AUTO(framer) framer;
	identify_start_framer(&framer, data_file, growing, NULL);
	bool is_alike = claims_hold_to_end(&before->claims, &framer);
	struct error *err = framer_finish(&framer);
	error_destroy(err);
	return is_alike && !err && file_extends(&data_file->file, &before->file);
}

/* Returns whether its packets would say what they said in @earlier, which may be NULL. */
static bool identify_as_before(struct trace_set *trace_set, struct data_file *data_file,
			       const struct trace_set *earlier)
{
	const struct data_file *before = data_file_in(earlier, data_file);
	if (!before)
		return false;
	const struct schema *schema = data_file->chunk->trace->schema;
	const struct schema *earlier_schema = before->chunk->trace->schema;
	if (!before->class || schema->lineage != earlier_schema->lineage ||
	    schema->class->streams.count != earlier_schema->class->streams.count ||
	    !signature_matches(&data_file->chunk->signature, &before->chunk->signature) ||
	    !(data_file->is_unchanged || has_grown_alike(data_file, before, trace_set->growing)))
		return false;
	set_claims(trace_set, data_file, &before->claims);
	return true;
}

/* Returns whether any file has a packet. */
static bool identify_all(struct trace_set *trace_set, struct chunk *chunk,
			 const struct trace_set *earlier)
{
	bool any = false;
	for (size_t i = 0; i < chunk->file_count; i++) {
		struct data_file *data_file = &chunk->files[i];
		if (data_file->unreadable)
			continue;
		if (!identify_as_before(trace_set, data_file, earlier)) {
			AUTO(framer) framer;
			identify_start_framer(&framer, data_file, trace_set->growing, NULL);
			AUTO(claims) claims = { 0 };
			claims_find(&claims, &framer, chunk->file_count);
			set_claims(trace_set, data_file, &claims);
			ignore_file(trace_set, data_file, framer_finish(&framer));
		}
		any |= data_file->class != NULL;
	}
	return any;
}

static void report_signature(struct trace_set *trace_set, const struct data_file *data_file,
			     const struct signature *found)
{
	AUTO_BUFFER what = { 0 };
	signature_explain(found, &data_file->chunk->signature, &what);
	problems_add(&trace_set->problems, data_file->file.name, 0,
		     "went by this packet's, since the metadata fits the data",
		     "no packet here is marked as the metadata says: %s", buffer_string(&what));
}

/*
 * Metadata is often written by hand or taken from another run, and then no packet has the declared
 * signature. If the files that read cleanly all have one other, that one is taken.
 */
static bool adopt_signature(struct trace_set *trace_set, struct chunk *chunk)
{
	const struct data_file *first_fitting = NULL;
	struct signature common;
	for (size_t i = 0; i < chunk->file_count; i++) {
		struct data_file *data_file = &chunk->files[i];
		if (data_file->unreadable)
			continue;
		AUTO(framer) framer;
		identify_start_framer(&framer, data_file, trace_set->growing, NULL);
		bool fits = framer_try_own_signature(&framer);
		ignore_file(trace_set, data_file, framer_finish(&framer));
		if (!fits || data_file->unreadable)
			continue;
		if (!first_fitting) {
			first_fitting = data_file;
			common = framer.signature;
		} else if (!signature_matches(&framer.signature, &common)) {
			return false;
		}
	}
	if (!first_fitting)
		return false;
	report_signature(trace_set, first_fitting, &common);
	chunk->signature = common;
	return true;
}

/* FILE.ID, or FILE.CLASS.ID where the class differs from that of the file's first stream. */
static const char *name_part(struct arena *arena, const struct data_file *part)
{
	AUTO_BUFFER name = { 0 };
	buffer_puts(&name, data_file_base_name(part->whole));
	if (part->class != part->whole->class)
		buffer_printf(&name, ".%" PRIu64, part->class->id);
	if (part->has_id)
		buffer_printf(&name, ".%" PRIu64, part->id);
	while (chunk_find_data(part->chunk, buffer_string(&name)))
		buffer_putc(&name, '+');
	return arena_strdup(arena, buffer_string(&name));
}

static void link_to_earlier(struct data_file *part, const struct trace_set *earlier)
{
	const struct data_file *whole = data_file_in(earlier, part->whole);
	if (!whole)
		return;
	vector_for_each(other, &whole->chunk->parts) {
		if ((*other)->whole != whole || (*other)->class->id != part->class->id ||
		    (*other)->id != part->id)
			continue;
		part->earlier = (uint32_t)(*other)->index + 1;
		part->extends_earlier =
			part->whole->extends_earlier && file_extends(&part->file, &(*other)->file);
	}
}

static void add_part(struct trace_set *trace_set, struct chunk *chunk, struct data_file *whole,
		     size_t claim, const struct trace_set *earlier)
{
	struct data_file *part = ARENA_NEW(&trace_set->arena, struct data_file, 1);
	*part = (struct data_file){ .chunk = chunk,
				    .index = trace_set->files.count,
				    .same_since = whole->same_since,
				    .whole = whole,
				    .claims = whole->claims };
	const struct file *file = &whole->file;
	struct error *err = file_init(&part->file, file->root, file->name, &file->state);
	if (err) {
		file_deinit(&part->file);
		ignore_file(trace_set, whole, err);
		return;
	}
	take_claim(part, claim);
	part->part_name = name_part(&trace_set->arena, part);
	link_to_earlier(part, earlier);
	vector_push(&trace_set->files, part);
	vector_push(&chunk->parts, part);
}

static bool extends_earlier(struct data_file *data_file, const struct trace_set *earlier)
{
	const struct data_file *before = data_file_in(earlier, data_file);
	return before && !before->unreadable && !data_file->unreadable &&
	       (data_file->is_unchanged || file_extends(&data_file->file, &before->file));
}

void identify_chunk(struct trace_set *trace_set, struct chunk *chunk,
		    const struct trace_set *earlier)
{
	chunk->signature = signature_declared(chunk->trace->schema);
	if (!identify_all(trace_set, chunk, earlier) && adopt_signature(trace_set, chunk))
		identify_all(trace_set, chunk, earlier);
	for (struct data_file *file = chunk->files; file < chunk->files + chunk->file_count;
	     file++) {
		/* Only now, or each header that was read above would be compared with a digest. */
		file->extends_earlier = extends_earlier(file, earlier);
		for (size_t i = 1; file->class && i < file->claims.list.count; i++)
			add_part(trace_set, chunk, file, i, earlier);
	}
}
