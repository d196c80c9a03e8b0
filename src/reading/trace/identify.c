#include "trace/identify.h"

/* Which stream a packet says it is of. */
struct claim {
	const struct stream_class *class;
	bool has_id;
	uint64_t id;
};

/* One damaged header must not hand a whole file to another stream, so the next two outvote it. */
static void identify(struct data_file *data_file, struct framer *framer)
{
	struct claim claims[3];
	size_t count = 0;
	for (struct packet packet; count < ARRAY_SIZE(claims) && framer_next(framer, &packet);) {
		if (!count)
			data_file->begin = packet.begin;
		claims[count++] = (struct claim){ packet.class, framer->head.has_stream_id,
						  framer->head.stream_id };
	}
	if (!count)
		return;
	bool outvoted = count == ARRAY_SIZE(claims) && claims[1].class == claims[2].class &&
			claims[1].id == claims[2].id;
	const struct claim *claim = &claims[outvoted];
	data_file->class = claim->class;
	data_file->has_id = claim->has_id;
	data_file->id = claim->id;
}

void identify_start_framer(struct framer *framer, struct data_file *data_file, bool growing,
			   struct problems *problems)
{
	framer_init(framer, &data_file->file, data_file->chunk->trace->schema, growing, problems);
	framer->signature = data_file->chunk->signature;
}

static void finish(struct trace_set *trace_set, struct data_file *data_file, struct framer *framer)
{
	struct error *err = framer_finish(framer);
	if (!err)
		return;
	problems_add(&trace_set->problems, data_file->file.name, 0, "ignored the file", "%s",
		     err->message);
	data_file->unreadable = true;
	data_file->class = NULL;
	error_destroy(err);
}

/* Returns whether its packets would say what they said in @earlier, which may be NULL. */
static bool identify_as_before(struct data_file *data_file, const struct trace_set *earlier)
{
	if (!data_file->is_unchanged)
		return false;
	const struct data_file *before = data_file_in(earlier, data_file);
	const struct schema *schema = data_file->chunk->trace->schema;
	const struct schema *earlier_schema = before->chunk->trace->schema;
	if (!before->class || schema->lineage != earlier_schema->lineage ||
	    schema->class->streams.count != earlier_schema->class->streams.count ||
	    !signature_matches(&data_file->chunk->signature, &before->chunk->signature))
		return false;
	data_file->class = trace_class_stream(schema->class, before->class->id);
	data_file->has_id = before->has_id;
	data_file->id = before->id;
	data_file->begin = before->begin;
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
		if (!identify_as_before(data_file, earlier)) {
			AUTO(framer) framer;
			identify_start_framer(&framer, data_file, trace_set->growing, NULL);
			identify(data_file, &framer);
			finish(trace_set, data_file, &framer);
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
		finish(trace_set, data_file, &framer);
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

void identify_chunk(struct trace_set *trace_set, struct chunk *chunk,
		    const struct trace_set *earlier)
{
	chunk->signature = signature_declared(chunk->trace->schema);
	if (!identify_all(trace_set, chunk, earlier) && adopt_signature(trace_set, chunk))
		identify_all(trace_set, chunk, earlier);
}
