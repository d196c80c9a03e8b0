#include "timeline/tracks.h"

#include <inttypes.h>

#include "timeline/perfetto.h"

/* Perfetto drops a slice at depth 255 silently, and lets its end close another. */
#define DEPTH_PER_TRACK 250

/* Past this many, a part forgets its tracks, and describes again those that it needs. */
#define MOST_REMEMBERED (1 << 16)

#define TABLE_NONE UINT32_MAX

enum owner {
	OF_THREAD,
	OF_CPU,
	OF_SOFTIRQS,
	OF_STREAM,
	OF_DISK,
	GROUP_OF_CPUS,
	GROUP_OF_STREAMS,
	GROUP_OF_DISKS,
};

struct track {
	enum owner owner;
	uint32_t trace;
	int64_t id; /* a CPU, a stream's rank, a hash of a disk's name, or a thread's uuid */
	uint32_t table; /* TABLE_NONE for the main track */
	uint32_t level; /* the depth of its spans, in DEPTH_PER_TRACK */
	uint32_t lane;
};

void tracks_init(struct tracks *tracks, const struct numbering *numbering, const struct plan *plan,
		 struct buffer *out)
{
	*tracks = (struct tracks){ numbering, plan, out };
	shown_threads_init(&tracks->threads, numbering, out);
	while (tracks->main_table < plan->table_count &&
	       plan->tables[tracks->main_table]->tracker->shown != SHOWN_ON_THREADS)
		tracks->main_table++;
}

void tracks_deinit(struct tracks *tracks)
{
	shown_threads_deinit(&tracks->threads);
	id_map_deinit(&tracks->indexes);
	free(tracks->uuids.items);
	buffer_deinit(&tracks->name);
}

static const struct trace_meaning *trace_at(const struct tracks *tracks, uint32_t trace)
{
	return &tracks->numbering->schedule->meanings->traces[trace];
}

static const struct trace_set *trace_set_of(const struct tracks *tracks)
{
	return schedule_index(tracks->numbering->schedule)->trace_set;
}

/* Names */

/* A group starts out closed, so its name says what is in it. */
static void name_group(struct tracks *tracks, struct track group)
{
	const struct numbering *numbering = tracks->numbering;
	const struct trace_meaning *trace = trace_at(tracks, group.trace);
	struct buffer *name = &tracks->name;
	if (*trace->trace->name)
		buffer_printf(name, "%s: ", trace->trace->name);
	buffer_puts(name, group.owner == GROUP_OF_CPUS	  ? "Interrupts and idle CPUs"
			  : group.owner == GROUP_OF_DISKS ? "Disks"
							  : "Streams");
	uint32_t host = numbering->hosts[group.trace];
	if (group.owner == GROUP_OF_CPUS && trace->actions & SWITCHES && host &&
	    host != HOST_NONE && numbering->cpus_per_host)
		buffer_printf(name, " (from Cpu %" PRIu32 ")", host * numbering->cpus_per_host);
}

static void name_stream(struct buffer *name, const struct stream *stream)
{
	const char *slash = strrchr(stream->name, '/');
	buffer_puts(name, slash ? slash + 1 : stream->name);
	if (!stream->class->clock)
		buffer_puts(name, " (no clock: in order only)");
}

static void name_track(struct tracks *tracks, struct track track, const struct shown_thread *thread)
{
	const struct span_table *table =
		track.table == TABLE_NONE ? NULL : tracks->plan->tables[track.table];
	struct buffer *name = &tracks->name;
	if (track.owner == OF_STREAM) {
		name_stream(name, trace_set_of(tracks)->streams.items[track.id]);
	} else if (track.owner != OF_THREAD) {
		buffer_puts(name, "CPU");
		if (track.id != ID_NONE)
			buffer_printf(name, " %" PRId64, track.id);
		if (!table || table->tracker->shown == SHOWN_ON_THREADS)
			buffer_puts(name, " idle");
	}
	if (table)
		buffer_printf(name, "%s%s%s", name->length ? " " : "",
			      track.owner == OF_SOFTIRQS ? "soft " : "", table->title);
	if (track.level)
		buffer_printf(name, " from depth %" PRIu32, track.level * DEPTH_PER_TRACK);
	/* The viewer lists the tracks of all a process's threads flat. */
	if (thread)
		buffer_printf(name, " of thread %" PRIu32, thread->tid);
}

/* Describing */

/* Far fewer than 2^24 tables or traces fit in memory. */
static ALWAYS_INLINE struct id_key key_of(struct track track)
{
	uint64_t apart = (uint64_t)track.level << 32 | track.lane;
	return (struct id_key){
		(uint64_t)(track.table + 1) << 40 | (uint64_t)track.trace << 16 | track.owner,
		likely(!apart) ? (uint64_t)track.id : hash_u64(apart, (uint64_t)track.id)
	};
}

/* A multiple of four: the rest are for threads and processes. */
static uint64_t put_named(struct buffer *out, struct id_key key, uint64_t parent, const char *name,
			  uint64_t timestamp)
{
	uint64_t uuid = hash_bytes(0, &key, sizeof(key)) >> 3 << 2;
	struct packet_frame frame;
	char *at = descriptor_open(&frame, out, timestamp, uuid);
	at = proto_text(at, TRACK_NAME, text_of(name));
	packet_close(&frame, out, parent ? proto_number(at, TRACK_PARENT_UUID, parent) : at);
	return uuid;
}

uint64_t track_put_named(struct buffer *out, uint64_t parent, const char *name, size_t lane)
{
	return put_named(out, (struct id_key){ hash_string(parent, name), lane }, parent, name, 0);
}

/* 0 if it is not described yet. */
static ALWAYS_INLINE uint64_t find_uuid(const struct tracks *tracks, struct track track)
{
	uint32_t index = id_map_get(&tracks->indexes, key_of(track));
	return index ? tracks->uuids.items[index - 1] : 0;
}

/* By the name that has just been made. */
static uint64_t describe(struct tracks *tracks, struct track track, uint64_t parent,
			 uint64_t timestamp)
{
	uint64_t uuid = put_named(tracks->out, key_of(track), parent, buffer_string(&tracks->name),
				  timestamp);
	tracks->name.length = 0;
	if (tracks->uuids.count == MOST_REMEMBERED) {
		id_map_deinit(&tracks->indexes);
		tracks->uuids.count = 0;
	}
	vector_push(&tracks->uuids, uuid);
	id_map_set(&tracks->indexes, id_map_entry(&tracks->indexes, key_of(track)),
		   (uint32_t)tracks->uuids.count);
	return uuid;
}

/* 0 where none is needed: for the streams of a lone trace, and for all of a lone stream. */
static uint64_t obtain_group(struct tracks *tracks, struct track member)
{
	const struct trace_set *trace_set = trace_set_of(tracks);
	bool is_stream = member.owner == OF_STREAM;
	if ((is_stream ? trace_set->traces.count : trace_set->streams.count) == 1)
		return 0;
	enum owner owner = member.owner == OF_DISK ? GROUP_OF_DISKS : GROUP_OF_CPUS;
	struct track group = { is_stream ? GROUP_OF_STREAMS : owner, member.trace };
	uint64_t uuid = find_uuid(tracks, group);
	if (uuid)
		return uuid;
	name_group(tracks, group);
	return describe(tracks, group, 0, 0);
}

static NOINLINE uint64_t add_track(struct tracks *tracks, struct track track,
				   const struct shown_thread *thread, int64_t key)
{
	uint64_t parent = thread ? thread->uuid : obtain_group(tracks, track);
	name_track(tracks, track, thread);
	return describe(tracks, track, parent, numbering_time(tracks->numbering, key));
}

/* @thread is its owner, or NULL. */
static ALWAYS_INLINE uint64_t obtain_track(struct tracks *tracks, struct track track,
					   const struct shown_thread *thread, int64_t key)
{
	uint64_t uuid = find_uuid(tracks, track);
	return likely(uuid) ? uuid : add_track(tracks, track, thread, key);
}

/* Choosing */

/* Where an event happened, from the most telling to the least. */
struct site {
	uint32_t thread, cpu, stream;
};

/* As key_of_emitter() tells them apart. @track has all but its owner. */
static ALWAYS_INLINE uint64_t obtain_by_thread(struct tracks *tracks, struct track track,
					       struct site site, int64_t key)
{
	const struct shown_thread *shown = shown_threads_use(&tracks->threads, site.thread, key);
	const struct thread *thread = thread_at(tracks->threads.table, site.thread);
	/* Each process whose threads are unknown has stacks of its own. */
	if (thread->flags & THREAD_IS_UNKNOWN && track.table != TABLE_NONE &&
	    site.thread != thread_of_trace(track.trace))
		track.lane = (uint32_t)hash_u64(track.lane, site.thread);
	if (track.table == tracks->main_table && !track.level && !track.lane &&
	    (!shown->uuid || thread->trace == track.trace))
		track.table = TABLE_NONE;
	if (likely(shown->uuid)) {
		track.owner = OF_THREAD;
		track.id = shown->uuid;
		return track.table == TABLE_NONE ? shown->uuid
						 : obtain_track(tracks, track, shown, key);
	}
	bool is_idle = thread->flags & THREAD_IS_IDLE;
	track.owner = is_idle ? OF_CPU : OF_STREAM;
	track.id = is_idle ? cpu_number(site.cpu) : site.stream;
	return obtain_track(tracks, track, NULL, key);
}

static uint32_t trace_of_class(const struct tracks *tracks, uint32_t class)
{
	return tracks->numbering->schedule->meanings->classes[class].trace;
}

uint64_t tracks_of_instant(struct tracks *tracks, const struct chapter_event *event, int64_t key)
{
	/* A time that is made up must not put it among a thread's real ones. */
	struct site site = { event->key == key ? event->thread : THREAD_NONE, event->cpu,
			     event->packet->stream };
	return obtain_by_thread(tracks,
				(struct track){ .trace = trace_of_class(tracks, event->class),
						.table = TABLE_NONE },
				site, key);
}

/* Its lanes have one name, so the viewer shows them as one track. */
static NOINLINE uint64_t obtain_disk(struct tracks *tracks, struct track track,
				     const struct span_row *row)
{
	struct text name = span_row_name(row);
	track.owner = OF_DISK;
	track.id = (int64_t)text_hash(name);
	track.level = 0;
	uint64_t uuid = find_uuid(tracks, track);
	if (uuid)
		return uuid;
	uint64_t parent = obtain_group(tracks, track);
	buffer_append(&tracks->name, name.bytes, name.length);
	return describe(tracks, track, parent,
			numbering_time(tracks->numbering, row->span->begin.key));
}

uint64_t tracks_of_span(struct tracks *tracks, const struct span_row *row)
{
	const struct span *span = row->span;
	struct track track = { span->owner == OWNER_SOFTIRQS ? OF_SOFTIRQS : OF_CPU,
			       trace_of_class(tracks, span->begin.class),
			       cpu_number(span->cpu),
			       (uint32_t)row->table,
			       span->depth / DEPTH_PER_TRACK,
			       span->lane };
	if (unlikely(span->owner == OWNER_DISK))
		return obtain_disk(tracks, track, row);
	if (span->owner != OWNER_THREAD)
		return obtain_track(tracks, track, NULL, span->begin.key);
	return obtain_by_thread(tracks, track,
				(struct site){ span->thread, span->cpu, span->begin.stream },
				span->begin.key);
}
