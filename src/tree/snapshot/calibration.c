#include "snapshot/calibration.h"

#include <errno.h>

/* The keys of the records. Each starts with a hash of what it was made from. */
enum stage { STAGE_DRIFTS, STAGE_HOSTS };

/* The traces with the corrections that are known so far. */
struct trial {
	const struct calibration *calibration;
	struct index_context context;
	struct snapshot *snapshot;
};

static void stay_silent(void *arg, const char *message)
{
	(void)arg;
	(void)message;
}

/* The mount will tell of any trouble with the index. */
static struct store *open_store(const struct calibration *calibration, bool writes)
{
	struct store_options options = *calibration->index;
	options.complain = stay_silent;
	if (!writes)
		options.read_only = "it is only consulted";
	return store_open(&options);
}

/* It only reads the index: to write it would drop the records of the corrected traces. */
static struct error *trial_init(struct trial *trial, const struct calibration *calibration)
{
	*trial = (struct trial){ calibration };
	struct snapshot_options options = *calibration->options;
	index_context_init(&trial->context, pool_threads(options.context->pool),
			   options.context->cache_bytes);
	trial->context.stamp_style = options.context->stamp_style;
	trial->context.store = open_store(calibration, false);
	options.context = &trial->context;
	options.fits = NULL;
	return snapshot_take(&options, calibration->found, NULL, &trial->snapshot);
}

static void trial_deinit(struct trial *trial)
{
	snapshot_put(trial->snapshot);
	index_context_deinit(&trial->context);
	trial->calibration->options->context->chapters_scanned += trial->context.chapters_scanned;
}

/* A file's state has the time of its last change, which cannot be put back. */
static uint64_t hash_inputs(const struct trial *trial)
{
	const struct trace_set *trace_set = trial->snapshot->trace_set;
	uint64_t hash = trace_set->growing;
	vector_for_each(chunk, &trace_set->chunks)
		hash = hash_string(hash_u64(hash, (*chunk)->metadata.hash), (*chunk)->directory);
	vector_for_each(data_file, &trace_set->files) {
		const struct file *file = &(*data_file)->file;
		hash = hash_string(hash_bytes(hash, &file->state, sizeof(file->state)), file->name);
	}
	vector_for_each(shift, &trial->calibration->shifts->list)
		hash = hash_string(hash_u64(hash, (uint64_t)shift->drift.ppb), shift->directory);
	return hash;
}

/* Finds in the index what @make would append to @record, or else calls it. @ret reads that. */
static struct error *recall(struct trial *trial, enum stage stage,
			    struct error *(*make)(struct trial *trial, struct buffer *out),
			    struct buffer *record, struct varint_reader *ret)
{
	uint64_t inputs = hash_inputs(trial);
	if (record_get(trial->context.store, RECORD_CALIBRATION, stage, record)) {
		*ret = varint_reader(record->data, record->length);
		if (varint_get(ret) == inputs)
			return NULL;
	}
	record->length = 0;
	varint_put(record, inputs);
	TRY(make(trial, record));
	struct store *store = open_store(trial->calibration, true);
	record_put(store, RECORD_CALIBRATION, stage, RECORD_OWNER_INDEX, record);
	store_close(store);
	*ret = varint_reader(record->data, record->length);
	varint_get(ret);
	return NULL;
}

/* Of the traces that @shift applies to; TIME_NONE if they have none. */
static int64_t first_time_under(const struct trace_index *trace_index, const struct shift *shift)
{
	int64_t first = TIME_NONE;
	vector_for_each(stream, &trace_index->trace_set->streams) {
		int64_t time = trace_index->stream_indexes[(*stream)->rank].first_time;
		if (time != TIME_NONE && (first == TIME_NONE || time < first) &&
		    shift_applies(shift, (*stream)->trace->main_chunk->directory))
			first = time;
	}
	return first;
}

static struct error *make_anchors(struct trial *trial, struct buffer *out)
{
	struct trace_index *trace_index = trial->snapshot->trace_index;
	TRY(trace_index_find_packets(trace_index));
	vector_for_each(shift, &trial->calibration->shifts->list) {
		if (!shift->drift.ppb)
			continue;
		int64_t anchor = first_time_under(trace_index, shift);
		if (anchor == TIME_NONE)
			return error_create(
				ENODATA,
				"drift: it starts at the first event, and no whole trace"
				" in or below `%s` has one with a time",
				*shift->directory ? shift->directory : ".");
		varint_put_change(out, 0, anchor);
	}
	return NULL;
}

struct error *calibrate_drifts(const struct calibration *calibration)
{
	AUTO(trial) trial;
	TRY(trial_init(&trial, calibration));
	AUTO_BUFFER record = { 0 };
	struct varint_reader in;
	TRY(recall(&trial, STAGE_DRIFTS, make_anchors, &record, &in));
	vector_for_each(shift, &calibration->shifts->list) {
		if (shift->drift.ppb)
			shift->drift.anchor = varint_get_change(&in, 0);
	}
	return NULL;
}

/* Of all events so far: a watermark would go by the very clocks that are in question. */
static struct error *make_fits(struct trial *trial, struct buffer *out)
{
	AUTO_SELECTION all = NULL;
	TRY(snapshot_select(trial->snapshot,
			    &(struct criteria){ .from = INT64_MIN, .until = INT64_MAX }, &all));
	struct host_clocks *clocks =
		host_clocks_create(all, snapshot_meanings(trial->snapshot), NULL);
	AUTO(clock_fits) fits = { 0 };
	struct error *err = clock_fits_find(&fits, clocks);
	clock_fits_encode(&fits, out);
	host_clocks_destroy(clocks);
	return error_prefix(err, "sync");
}

struct error *calibrate_hosts(const struct calibration *calibration, struct clock_fits *ret)
{
	AUTO(trial) trial;
	TRY(trial_init(&trial, calibration));
	AUTO_BUFFER record = { 0 };
	struct varint_reader in;
	TRY(recall(&trial, STAGE_HOSTS, make_fits, &record, &in));
	clock_fits_decode(ret, &in);
	AUTO(clock_hosts) hosts;
	clock_hosts_init(&hosts, snapshot_meanings(trial.snapshot));
	if (ret->list.count != hosts.list.count)
		return trace_index_mismatch();
	const struct trace_set *trace_set = trial.snapshot->trace_set;
	for (size_t i = 0; i < trace_set->traces.count; i++) {
		vector_for_each(chunk, &trace_set->traces.items[i]->chunks)
			shifts_set_fit(calibration->shifts, (*chunk)->directory,
				       &ret->list.items[hosts.of_trace[i]].line);
	}
	return NULL;
}
