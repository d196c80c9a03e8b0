#include "snapshot/snapshot.h"

#include <assert.h>
#include <time.h>

#include "base/interrupt.h"
#include "trace/open.h"

/* A stream with nothing new for this long no longer holds the watermark back. */
#define QUIET_NS (2 * NS_PER_S)

/*
 * Fills in when each data file last changed. A file server's clock may be off, so a file's own date
 * is used only in the first snapshot; later, a change dates from the snapshot that first saw it.
 */
static void date_changes(struct snapshot *snapshot, const struct snapshot *earlier)
{
	struct timespec wall;
	clock_gettime(CLOCK_REALTIME, &wall);
	size_t count = snapshot->trace_set->files.count;
	snapshot->changed = xcalloc(count, sizeof(*snapshot->changed));
	for (size_t i = 0; i < count; i++) {
		const struct data_file *file = snapshot->trace_set->files.items[i];
		const struct file_state *state = &file->file.state;
		const struct data_file *before =
			earlier ? data_file_in(earlier->trace_set, file) : NULL;
		if (before && before->file.state.size == state->size) {
			snapshot->changed[i] = earlier->changed[before->index];
			continue;
		}
		wide_int age =
			earlier ? 0
				: (wide_int)wall.tv_sec * NS_PER_S + wall.tv_nsec - state->modified;
		snapshot->changed[i] = snapshot->taken - (int64_t)MIN(MAX(age, 0), QUIET_NS);
	}
}

static bool was_active(const struct snapshot *snapshot, size_t file)
{
	return snapshot->taken - snapshot->changed[file] < QUIET_NS;
}

/* No event that is added to @file will have an earlier key. TIME_NONE if it gives no bound. */
static int64_t next_key_bound(const struct snapshot *snapshot, const struct data_file *file)
{
	if (file->stream)
		return snapshot->trace_index->stream_indexes[file->stream->rank].latest_key;
	/* A stream with no packet yet could begin at any time. A stray file never will. */
	bool stray = file->unreadable ||
		     snapshot->trace_index->packets_by_file[file->index].problems.list.count;
	return stray ? TIME_NONE : TIME_FIRST;
}

/* Of a snapshot whose packets have been found. */
static int64_t find_watermark(const struct snapshot *snapshot)
{
	const struct trace_set *trace_set = snapshot->trace_set;
	int64_t watermark = INT64_MAX;
	vector_for_each(file, &trace_set->files) {
		int64_t bound = next_key_bound(snapshot, *file);
		if (was_active(snapshot, (*file)->index) && bound != TIME_NONE &&
		    trace_set->files.count > 1)
			watermark = MIN(watermark, bound - 1);
	}
	return MAX(watermark, snapshot->least_watermark);
}

/* The watermark, or the latest key of any stream if that is earlier, as when all are quiet. */
static int64_t last_key_shown(const struct snapshot *snapshot)
{
	int64_t latest = snapshot->least_watermark;
	for (size_t i = 0; i < snapshot->trace_set->streams.count; i++)
		latest = MAX(latest, snapshot->trace_index->stream_indexes[i].latest_key);
	return MIN(latest, find_watermark(snapshot));
}

static bool file_keeps_events(const struct snapshot *snapshot, const struct data_file *file,
			      const struct snapshot *earlier, const struct data_file *before)
{
	const struct file_packets *now = &snapshot->trace_index->packets_by_file[file->index];
	const struct file_packets *then = &earlier->trace_index->packets_by_file[before->index];
	/* Later bytes can show that earlier events were damaged. */
	return file->stream && now->identity == then->identity &&
	       (now->change == FILE_IS_UNCHANGED ||
		!(now->problems.list.count || then->problems.list.count)) &&
	       streq(file->stream->name, before->stream->name);
}

static bool only_adds_events(const struct snapshot *snapshot, const struct snapshot *earlier)
{
	vector_for_each(file, &snapshot->trace_set->files) {
		const struct data_file *before = data_file_in(earlier->trace_set, *file);
		if (before && before->stream &&
		    !file_keeps_events(snapshot, *file, earlier, before))
			return false;
	}
	return snapshot->trace_index->origin == earlier->trace_index->origin &&
	       !snapshot_loses_files(snapshot, earlier);
}

static struct error *continue_from(struct snapshot *snapshot, struct snapshot *earlier)
{
	TRY(trace_index_find_packets_after(snapshot->trace_index, earlier->trace_index));
	/* An earlier one that nobody has looked at has shown nothing. */
	if (!earlier->trace_index->scanned)
		return NULL;
	snapshot->least_watermark = last_key_shown(earlier);
	if (only_adds_events(snapshot, earlier))
		snapshot->only_added_since = earlier->only_added_since;
	return NULL;
}

/* A trace that grows may yet declare a class. Once it is mounted, a mistake can only be logged. */
static struct error *check_rules(struct snapshot *snapshot, const struct snapshot *earlier)
{
	const struct engine_options *options = &snapshot->engine_options;
	const struct trace_set *trace_set = snapshot->trace_set;
	if (!options->rules || (earlier && earlier->trace_set->catalog->class_count ==
						   trace_set->catalog->class_count))
		return NULL;
	struct error *err = span_rules_check(snapshot_engine(snapshot));
	if (!err || !trace_set->growing || (!earlier && err->code != ENOENT))
		return err;
	if (!earlier || err->code != ENOENT) {
		error_append(err, " (%s)",
			     earlier ? "going on without that"
				     : "the rule will apply if one appears");
		options->log(options->log_arg, err->message);
	}
	error_destroy(err);
	return NULL;
}

struct error *snapshot_take(const struct snapshot_options *options,
			    const struct found_traces *found, struct snapshot *earlier,
			    struct snapshot **ret)
{
	struct trace_set *trace_set;
	TRY(trace_set_open(options->root, found, options->growing,
			   earlier ? earlier->trace_set : NULL, &trace_set));
	struct snapshot *snapshot = xmalloc(sizeof(*snapshot));
	*snapshot =
		(struct snapshot){ .references = 1,
				   .generation = trace_set->generation,
				   .trace_set = trace_set,
				   .trace_index = trace_index_create(options->context, trace_set),
				   .engine_options = options->engine_options,
				   .fits = options->fits,
				   .files_hash = found->hash,
				   .taken = monotonic_ns(),
				   .least_watermark = INT64_MIN,
				   .only_added_since = trace_set->generation,
				   .cache_limit = options->cache_limit };
	pthread_mutex_init(&snapshot->mutex, NULL);
	if (options->growing)
		date_changes(snapshot, earlier);
	struct error *err = earlier ? continue_from(snapshot, earlier) : NULL;
	if (err || (err = check_rules(snapshot, earlier)))
		snapshot_put(snapshot);
	else
		*ret = snapshot;
	return err;
}

struct snapshot *snapshot_get(struct snapshot *snapshot)
{
	snapshot->references++;
	return snapshot;
}

void snapshot_put(struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->references)
		return;
	vector_for_each(cache, &snapshot->caches)
		lru_deinit(cache);
	free(snapshot->caches.items);
	engine_destroy(snapshot->engine);
	schedule_destroy(snapshot->schedule);
	host_clocks_destroy(snapshot->host_clocks);
	hosts_destroy(snapshot->hosts);
	if (snapshot->meanings)
		meanings_deinit(snapshot->meanings);
	free(snapshot->meanings);
	trace_index_destroy(snapshot->trace_index);
	trace_set_close(snapshot->trace_set);
	free(snapshot->changed);
	pthread_mutex_destroy(&snapshot->mutex);
	free(snapshot);
}

static struct lru *cache_for(struct snapshot *snapshot, const struct lru_ops *ops)
{
	vector_for_each(cache, &snapshot->caches) {
		if (cache->ops == ops)
			return cache;
	}
	vector_push(&snapshot->caches, (struct lru){ ops, snapshot->cache_limit });
	return vector_last(&snapshot->caches);
}

struct error *snapshot_share(struct snapshot *snapshot, const struct lru_ops *ops,
			     const struct buffer *key, const void *arg, void **ret)
{
	SCOPED_LOCK(&snapshot->mutex);
	return lru_get(cache_for(snapshot, ops), key, arg, ret);
}

struct selection_request {
	struct trace_index *trace_index;
	const struct criteria *criteria;
};

static struct error *create_selection(const void *arg, void **ret)
{
	const struct selection_request *request = arg;
	struct selection *selection;
	TRY(selection_create(request->trace_index, request->criteria, &selection));
	*ret = selection;
	return NULL;
}

static void get_selection(void *selection)
{
	selection_get(selection);
}

static void put_selection(void *selection)
{
	selection_put(selection);
}

static size_t selection_memory(const void *object)
{
	const struct selection *selection = object;
	const struct event_test *test = filter_event_test(selection->filter);
	return (selection->counted ? selection->memory : 0) + (test ? test->memory : 0);
}

/* Two caches, so that listing many streams does not evict what took a pass over the trace. */
static const struct lru_ops plain_selections = { create_selection, get_selection, put_selection,
						 selection_memory };
static const struct lru_ops filtered_selections = { create_selection, get_selection, put_selection,
						    selection_memory };

static struct buffer key_of(const struct criteria *criteria)
{
	struct buffer key = { 0 };
	const int64_t numbers[] = { criteria->streams ? (int64_t)stream_set_hash(criteria->streams)
						      : -1,
				    criteria->from, criteria->until,
				    criteria->event_test ? (int64_t)criteria->event_test->key : 0 };
	buffer_append(&key, numbers, sizeof(numbers));
	for (size_t i = 0; i < criteria->test_count; i++)
		buffer_append(&key, criteria->tests[i], strlen(criteria->tests[i]) + 1);
	return key;
}

struct error *snapshot_select(struct snapshot *snapshot, const struct criteria *criteria,
			      struct selection **ret)
{
	AUTO_BUFFER key = key_of(criteria);
	void *selection;
	TRY(snapshot_share(snapshot,
			   criteria->test_count || criteria->event_test ? &filtered_selections
									: &plain_selections,
			   &key, &(struct selection_request){ snapshot->trace_index, criteria },
			   &selection));
	*ret = selection;
	return NULL;
}

struct error *snapshot_watermark(struct snapshot *snapshot, int64_t *ret)
{
	*ret = INT64_MAX;
	if (snapshot->trace_set->growing) {
		TRY(trace_index_find_packets(snapshot->trace_index));
		*ret = find_watermark(snapshot);
	}
	return NULL;
}

const struct meanings *snapshot_meanings(struct snapshot *snapshot)
{
	SCOPED_LOCK(&snapshot->mutex);
	if (!snapshot->meanings) {
		snapshot->meanings = xmalloc(sizeof(*snapshot->meanings));
		meanings_init(snapshot->meanings, snapshot->trace_set,
			      snapshot->engine_options.rules);
	}
	return snapshot->meanings;
}

const struct hosts *snapshot_hosts(struct snapshot *snapshot)
{
	const struct meanings *meanings = snapshot_meanings(snapshot);
	SCOPED_LOCK(&snapshot->mutex);
	if (!snapshot->hosts)
		snapshot->hosts = hosts_create(snapshot->trace_set, meanings);
	return snapshot->hosts;
}

static struct error *select_to_watermark(struct snapshot *snapshot, struct selection **ret)
{
	struct criteria all = { .from = INT64_MIN };
	TRY(snapshot_watermark(snapshot, &all.until));
	return snapshot_select(snapshot, &all, ret);
}

struct error *snapshot_host_clocks(struct snapshot *snapshot, struct host_clocks **ret)
{
	const struct meanings *meanings = snapshot_meanings(snapshot);
	AUTO_SELECTION selection = NULL;
	TRY(select_to_watermark(snapshot, &selection));
	SCOPED_LOCK(&snapshot->mutex);
	if (!snapshot->host_clocks)
		snapshot->host_clocks = host_clocks_create(selection, meanings, snapshot->fits);
	*ret = snapshot->host_clocks;
	return NULL;
}

static struct error *obtain_schedule(struct snapshot *snapshot, struct schedule **ret)
{
	const struct meanings *meanings = snapshot_meanings(snapshot);
	AUTO_SELECTION selection = NULL;
	TRY(select_to_watermark(snapshot, &selection));
	SCOPED_LOCK(&snapshot->mutex);
	if (!snapshot->schedule)
		snapshot->schedule = schedule_create(selection, meanings);
	*ret = snapshot->schedule;
	return NULL;
}

struct engine *snapshot_engine(struct snapshot *snapshot)
{
	const struct meanings *meanings = snapshot_meanings(snapshot);
	SCOPED_LOCK(&snapshot->mutex);
	if (!snapshot->engine)
		snapshot->engine = engine_create(&snapshot->engine_options, meanings);
	return snapshot->engine;
}

struct error *snapshot_load_engine(struct snapshot *snapshot, struct engine **ret)
{
	struct schedule *schedule;
	struct host_clocks *clocks;
	TRY(obtain_schedule(snapshot, &schedule));
	TRY(snapshot_host_clocks(snapshot, &clocks));
	*ret = snapshot_engine(snapshot);
	return engine_load(*ret, schedule, clocks);
}

struct error *snapshot_listed_spans(struct snapshot *snapshot, struct span_tables *ret)
{
	struct schedule *schedule;
	TRY(obtain_schedule(snapshot, &schedule));
	TRY(selection_count(schedule->selection));
	span_tables_find(ret, snapshot_engine(snapshot), schedule->selection->table_counts);
	return NULL;
}

bool snapshot_loses_files(const struct snapshot *snapshot, const struct snapshot *earlier)
{
	AUTO_POINTER(bool) present = xcalloc(earlier->trace_set->files.count, sizeof(*present));
	vector_for_each(file, &snapshot->trace_set->files) {
		if ((*file)->earlier && (*file)->stream)
			present[(*file)->earlier - 1] = true;
	}
	vector_for_each(file, &earlier->trace_set->files) {
		if ((*file)->stream && !present[(*file)->index])
			return true;
	}
	return false;
}

bool snapshot_has_newly_quiet_stream(const struct snapshot *snapshot)
{
	int64_t now = monotonic_ns();
	for (size_t i = 0; i < snapshot->trace_set->files.count; i++) {
		if (was_active(snapshot, i) && now - snapshot->changed[i] >= QUIET_NS)
			return true;
	}
	return false;
}

struct snapshot *latest_snapshot_get(struct latest_snapshot *latest)
{
	SCOPED_LOCK(&latest->mutex);
	return snapshot_get(latest->snapshot);
}

void latest_snapshot_replace(struct latest_snapshot *latest, struct snapshot *later)
{
	/* Declared first, so that it is freed after the mutex is released. */
	AUTO_SNAPSHOT earlier = NULL;
	SCOPED_LOCK(&latest->mutex);
	earlier = latest->snapshot;
	assert(later->generation == earlier->generation + 1);
	latest->snapshot = snapshot_get(later);
}
