#include "timeline/path_track.h"

#include <errno.h>
#include <inttypes.h>

#include "analyses/states.h"
#include "timeline/tracks.h"

/* This needs no pass over the trace, so the timeline of several threads costs no more. */
static bool has_one_tid(const struct thread_table *table, const struct row_scope *scope)
{
	int64_t found = ID_NONE;
	for (uint32_t i = 1; i < table->threads.count; i++) {
		if (!thread_is_real(table, i) || !scope_has_thread(scope, i, INT64_MAX) ||
		    !scope_has_trace(scope, thread_at(table, i)->trace))
			continue;
		int64_t tid = thread_identity(table, i, INT64_MAX)->tid;
		if (found != ID_NONE && found != tid)
			return false;
		found = tid;
	}
	return true;
}

struct error *path_track_find(struct critical_path *path, struct engine *engine,
			      const struct row_scope *scope)
{
	if (!scope->threads || !has_one_tid(&engine->schedule->threads, scope) ||
	    !span_table_is_declared(engine_table_of(engine, &states_tracker)))
		return NULL;
	struct error *err = critical_path_init(path, engine, scope);
	if (!err || err->code != EINVAL)
		return err;
	/* Two hosts have that tid. */
	error_destroy(err);
	critical_path_deinit(path);
	*path = (struct critical_path){ 0 };
	return NULL;
}

struct track_writer {
	struct path_sink sink;
	const struct numbering *numbering;
	struct sequence *sequence;
	uint64_t track; /* 0 until it is described */
	uint32_t category;
	struct id_map names; /* by identity and kind: an iid */
};

static void track_writer_deinit(struct track_writer *writer)
{
	id_map_deinit(&writer->names);
}

static uint32_t name_slice(struct track_writer *writer, const struct path_row *row)
{
	struct id_entry *entry = id_map_entry(
		&writer->names, (struct id_key){ row->kind, (uintptr_t)row->identity });
	if (entry->value)
		return entry->value;
	struct text comm = identity_name(&writer->numbering->schedule->threads, row->identity);
	AUTO_FREE char *name = xasprintf(
		"%s%s%" PRIu32 ": %s", comm.length ? comm.bytes : "", comm.length ? " " : "",
		numbering_tid(writer->numbering, row->thread, row->identity),
		path_kind_names[row->kind]);
	uint32_t iid = sequence_intern(writer->sequence, INTERNED_EVENT_NAME, text_of(name));
	id_map_set(&writer->names, entry, iid);
	return iid;
}

static bool put_slice(struct path_sink *sink, const struct path_row *row)
{
	struct track_writer *writer = CONTAINER_OF(sink, struct track_writer, sink);
	struct sequence *sequence = writer->sequence;
	if (!writer->track) {
		/* The viewer would hide a track without a group in a closed one of its own. */
		uint64_t group = track_put_named(sequence->out, 0, "Critical path", 0);
		writer->track = track_put_named(sequence->out, group, "Critical path", 0);
		writer->category =
			sequence_intern(sequence, INTERNED_CATEGORY, text_of("critical-path"));
	}
	struct track_event begin = { SLICE_BEGIN, numbering_time(writer->numbering, row->begin),
				     writer->track, name_slice(writer, row), writer->category };
	if (row->is_doubtful)
		begin.flag =
			sequence_intern(sequence, INTERNED_ANNOTATION_NAME, text_of("doubtful"));
	sequence_put(sequence, &begin);
	sequence_put(sequence,
		     &(struct track_event){ SLICE_END, numbering_time(writer->numbering, row->end),
					    writer->track });
	return true;
}

struct error *path_track_put(const struct critical_path *path, size_t chapter,
			     const struct numbering *numbering, struct sequence *sequence)
{
	AUTO(track_writer) writer = { { put_slice }, numbering, sequence };
	return path->index ? critical_path_walk(path, chapter, &writer.sink) : NULL;
}
