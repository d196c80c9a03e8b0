/* The first stage of a trace index: finding the packets, and cutting them into units. */
#include "base/interrupt.h"
#include "indexer/stream_growth.h"
#include "indexer/trace_index.h"

/* Of one block from each stream. From 97 streams on, blocks are smaller to stay within it. */
#define MOST_BYTES_ACROSS (6 * MIB)
/* The index of a kernel trace is then a tenth of its size. */
#define LEAST_BLOCK_BYTES (4 * KIB)

struct scan {
	struct trace_index *trace_index;
	const struct trace_index *earlier;
};

/* What @data_file was in the earlier snapshot, if there is one and could read it; else NULL. */
static const struct data_file *earlier_file(const struct scan *scan,
					    const struct data_file *data_file)
{
	const struct data_file *earlier =
		scan->earlier ? data_file_in(scan->earlier->trace_set, data_file) : NULL;
	return earlier && !earlier->unreadable ? earlier : NULL;
}

/* The index of the stream that had the first file of stream @rank, or NULL. */
static const struct stream_index *earlier_stream(const struct scan *scan, size_t rank)
{
	const struct data_file *file = earlier_file(
		scan, scan->trace_index->trace_set->streams.items[rank]->files.items[0]);
	return file && file->stream ? &scan->earlier->stream_indexes[file->stream->rank] : NULL;
}

static struct error *find_file_packets(void *arg, size_t index)
{
	struct scan *scan = arg;
	struct trace_index *trace_index = scan->trace_index;
	struct data_file *data_file = trace_index->trace_set->files.items[index];
	if (trace_index->has_packets[index] || data_file->unreadable)
		return NULL;
	const struct data_file *earlier = earlier_file(scan, data_file);
	struct error *err = file_packets_obtain(
		&trace_index->packets_by_file[index], data_file, trace_index->trace_set->growing,
		trace_index->stores ? trace_index->context : NULL, earlier,
		earlier ? &scan->earlier->packets_by_file[earlier->index] : NULL);
	if (err)
		file_packets_deinit(&trace_index->packets_by_file[index]);
	trace_index->has_packets[index] = !err;
	return err;
}

static struct error *index_stream(void *arg, size_t rank)
{
	const struct scan *scan = arg;
	struct trace_index *trace_index = scan->trace_index;
	struct stream_index *own = &trace_index->stream_indexes[rank];
	const struct stream *stream = trace_index->trace_set->streams.items[rank];
	const struct stream_index *earlier = earlier_stream(scan, rank);
	stream_index_deinit(own);
	TRY(earlier ? stream_index_init_after(own, stream, trace_index->packets_by_file, earlier)
		    : stream_index_init(own, stream, trace_index->packets_by_file,
					trace_index->trace_set->growing));
	trace_index->context->packets_ordered += own->list.packet_count - own->kept_count;
	return NULL;
}

/* Takes over what follows from the packets that a stream has kept. */
static void keep_units_and_ranges(const struct scan *scan, size_t rank)
{
	struct trace_index *trace_index = scan->trace_index;
	struct stream_index *own = &trace_index->stream_indexes[rank];
	if (!scan->earlier || !own->kept_count)
		return;
	if (trace_index->origin == scan->earlier->origin)
		stream_index_keep_units(own, earlier_stream(scan, rank));
	for (size_t i = 0; i < earlier_stream(scan, rank)->stream->files.count; i++) {
		const struct data_file *file = own->stream->files.items[i];
		trace_index->ranges_by_file[file->index] =
			scan->earlier->ranges_by_file[file->earlier - 1];
	}
}

static uint64_t fingerprint_of(const struct trace_index *trace_index)
{
	const struct trace_set *trace_set = trace_index->trace_set;
	uint64_t hash = SCAN_VERSION;
	vector_for_each(chunk, &trace_set->chunks)
		hash = hash_string(hash_u64(hash, (*chunk)->metadata.hash),
				   (*chunk)->metadata_name);
	vector_for_each(stream, &trace_set->streams)
		hash = hash_string(hash + (*stream)->is_incomplete, (*stream)->name);
	/* Files that are not data can tell of this, such as LTTng's index of one that is gone. */
	vector_for_each(trace, &trace_set->traces)
		hash = hash_u64(hash, (*trace)->lacks_streams);
	/* A file keeps its identity as it grows. */
	vector_for_each(data_file, &trace_set->files) {
		hash = hash_u64(hash, trace_index->packets_by_file[(*data_file)->index].identity);
		hash = hash_u64(hash, (*data_file)->file.state.size);
	}
	return hash;
}

static void note_ranges(struct trace_index *trace_index, const struct stream_index *stream_index)
{
	const struct packet_list *list = &stream_index->list;
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = stream_index->kept_count; i < list->packet_count; i++) {
		const struct file *file = packet_reader_get(&reader, i)->file;
		struct packet_range *range =
			&trace_index->ranges_by_file[data_file_of(file)->index];
		*range = (struct packet_range){ range->end ? range->first : i, i + 1 };
	}
}

static struct unit_cutter cutter_of(const struct trace_index *trace_index)
{
	return (struct unit_cutter){ trace_index->packets_by_file, trace_index->origin,
				     trace_index->context->stamp_style, trace_index->block_bytes };
}

/* A growing trace keeps narrow units, since each change indexes the last of a stream again. */
static uint32_t unit_width(const struct trace_index *trace_index)
{
	if (trace_index->trace_set->growing)
		return 1;
	uint64_t bytes = 0;
	vector_for_each(data_file, &trace_index->trace_set->files)
		bytes += (*data_file)->stream ? (*data_file)->file.state.size : 0;
	return packet_unit_width(bytes, trace_index->context->most_units);
}

/* How many streams of more than a block are recorded at a time, on average. */
static double count_concurrent_streams(const struct trace_index *trace_index)
{
	double total = 0, longest = 1, open_ended = 0;
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		const struct stream_index *stream_index = &trace_index->stream_indexes[i];
		uint64_t bytes = 0;
		vector_for_each(file, &stream_index->stream->files)
			bytes += (*file)->file.state.size;
		if (bytes <= BLOCK_INPUT_BYTES / 2 || stream_index->first_time == TIME_NONE)
			continue;
		struct packet last =
			packet_list_get(&stream_index->list, stream_index->list.packet_count - 1);
		open_ended += last.end == TIME_NONE && stream_index->list.packet_count == 1;
		int64_t end = MAX(MAX(last.end, last.first_time), stream_index->first_time);
		total += (double)((wide_int)end - stream_index->first_time);
		longest = MAX(longest, (double)((wide_int)end - trace_index->origin));
	}
	return open_ended + total / longest;
}

/* A chapter has at least a block of each stream, and is held in memory whole. */
static uint32_t block_bytes(const struct trace_index *trace_index)
{
	double streams = count_concurrent_streams(trace_index);
	uint32_t bytes = BLOCK_INPUT_BYTES;
	while (bytes > LEAST_BLOCK_BYTES && streams * bytes > MOST_BYTES_ACROSS)
		bytes /= 2;
	return bytes;
}

static void cut_units(struct trace_index *trace_index)
{
	struct unit_cutter cutter = cutter_of(trace_index);
	uint32_t width = unit_width(trace_index);
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		struct stream_index *stream_index = &trace_index->stream_indexes[i];
		note_ranges(trace_index, stream_index);
		stream_index_cut_units(stream_index, &cutter, width);
		vector_for_each(unit, &stream_index->units)
			trace_index->total_bytes += unit->bytes;
	}
}

static struct error *run_scan(struct scan *scan)
{
	struct trace_index *trace_index = scan->trace_index;
	size_t count = trace_index->trace_set->streams.count;
	TRY(pool_for(trace_index->context->pool, trace_index->trace_set->files.count,
		     find_file_packets, scan));
	TRY(pool_for(trace_index->context->pool, count, index_stream, scan));
	trace_index->origin = TIME_NONE;
	for (const struct stream_index *stream_index = trace_index->stream_indexes;
	     stream_index < trace_index->stream_indexes + count; stream_index++) {
		if (stream_index->first_time != TIME_NONE &&
		    (trace_index->origin == TIME_NONE ||
		     stream_index->first_time < trace_index->origin))
			trace_index->origin = stream_index->first_time;
	}
	/* Blocks keep their size while a trace is followed, so that they stay the same. */
	trace_index->block_bytes =
		scan->earlier ? scan->earlier->block_bytes : block_bytes(trace_index);
	for (size_t rank = 0; rank < count; rank++)
		keep_units_and_ranges(scan, rank);
	cut_units(trace_index);
	trace_index->fingerprint = fingerprint_of(trace_index);
	trace_index->scanned = true;
	trace_index_save_soon(trace_index);
	return NULL;
}

struct error *trace_index_find_packets(struct trace_index *trace_index)
{
	if (trace_index->scanned)
		return NULL;
	SCOPED_LONG_LOCK(&trace_index->scan_mutex);
	return trace_index->scanned ? NULL : run_scan(&(struct scan){ trace_index });
}

static void inherit_unit_indexes(struct trace_index *trace_index)
{
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		vector_for_each(unit, &trace_index->stream_indexes[i].units) {
			unit->lengths = unit_index_find(trace_index->context, unit, RECORD_LENGTHS);
			if (!unit->lengths)
				unit->counts =
					unit_index_find(trace_index->context, unit, RECORD_COUNTS);
			if (packet_unit_index(unit))
				trace_index->indexed_bytes += unit->bytes;
		}
	}
}

struct error *trace_index_find_packets_after(struct trace_index *trace_index,
					     struct trace_index *earlier)
{
	if (!earlier->scanned)
		return trace_index_find_packets(trace_index);
	trace_index->stores = false;
	TRY(run_scan(&(struct scan){ trace_index, earlier }));
	inherit_unit_indexes(trace_index);
	return NULL;
}

void trace_index_list_units(struct trace_index *trace_index,
			    const struct stream_index *stream_index, uint32_t first, uint32_t end,
			    struct unit_list *out)
{
	struct unit_cutter cutter = cutter_of(trace_index);
	SCOPED_LOCK(&trace_index->parts_mutex);
	stream_index_list_units(stream_index, &cutter, first, end, out);
}
