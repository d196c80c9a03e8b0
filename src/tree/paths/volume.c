/* Opening and closing a volume, and its index as a whole. Its files are in volume_files.c. */
#include <errno.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "analyses/cpu_time.h"
#include "base/interrupt.h"
#include "engine/history.h"
#include "engine/long_spans.h"
#include "engine/usable_tables.h"
#include "index/cache.h"
#include "operand/operand.h"
#include "paths/volume_private.h"
#include "report/report.h"
#include "snapshot/calibration.h"
#include "snapshot/follower.h"
#include "snapshot/maps_trace.h"
#include "symbols/symbolizer.h"
#include "trace/access.h"

/* With more, the copy through the kernel is the limit, and each thread takes memory. */
#define MOST_DEFAULT_THREADS 16

static unsigned int processor_count(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return MOST_DEFAULT_THREADS;
	return (unsigned int)MIN(CPU_COUNT(&allowed), MOST_DEFAULT_THREADS);
}

static void complain(void *volume, const char *message)
{
	log_add(&((struct volume *)volume)->log, message);
	fprintf(stderr, "ctffs: %s\n", message);
}

/* Absolute and without links, as far as it exists. */
static char *resolve_path(const char *path)
{
	char *resolved = realpath(path, NULL);
	AUTO_FREE char *for_directory = xstrdup(path);
	const char *parent = dirname(for_directory);
	if (resolved || streq(parent, path))
		return resolved ? resolved : xstrdup(path);
	AUTO_FREE char *for_name = xstrdup(path);
	AUTO_FREE char *directory = resolve_path(parent);
	return xasprintf("%s/%s", streq(directory, "/") ? "" : directory, basename(for_name));
}

static bool is_below(const char *directory, const char *path)
{
	const char *rest = directory ? skip_prefix(path, directory) : NULL;
	return rest && *rest == '/';
}

static struct error *cache_path_of(const struct root *root, char **ret)
{
	AUTO_FREE char *subject =
		xasprintf("%s/%s%s%s", root->path, root->metadata_name, root->only_file ? "/" : "",
			  root->only_file ? root->only_file : "");
	return cache_path(subject, ret);
}

/* For beside a named index. NULL if it would lie where nothing may be written. */
static char *spare_index_path(const struct root *root, const char *mount_point)
{
	AUTO_FREE char *in_cache = NULL;
	error_destroy(cache_path_of(root, &in_cache));
	AUTO_FREE char *path = in_cache ? resolve_path(in_cache) : NULL;
	bool may_write = path && !root_relative(root, path) && !is_below(mount_point, path);
	return may_write ? xstrdup(in_cache) : NULL;
}

static struct error *choose_index_path(struct volume *volume, const struct volume_options *options)
{
	const struct root *root = volume->root;
	AUTO_FREE char *in_cache = NULL;
	if (options->index)
		volume->context.cache_path = spare_index_path(root, options->mount_point);
	else
		TRY(cache_path_of(root, &in_cache));
	char *path = resolve_path(options->index ? options->index : in_cache);
	/* A lone data file may lie in the home directory, above the cache. */
	bool inside = root_relative(root, path) && !(root->only_file && in_cache);
	struct error *err = NULL;
	if (is_below(options->mount_point, path))
		err = error_create(EINVAL, "the index %s would be hidden by the mount", path);
	else if (inside && access(path, F_OK) != 0)
		err = error_create(EINVAL, "the index %s would be inside the trace", path);
	else if (in_cache && !inside)
		err = cache_prepare(in_cache);
	if (err) {
		free(path);
		return err;
	}
	volume->index.path = path;
	volume->index.read_only = inside ? "it is inside the trace" : NULL;
	volume->index.in_cache = in_cache;
	return NULL;
}

static struct error *set_shifts(struct volume *volume, const struct volume_options *options,
				const struct found_traces *found)
{
	vector_for_each(shift, &options->shifts.list)
		vector_push(&volume->shifts.list, *shift);
	volume->root->shifts = &volume->shifts;
	/* Without any trace, that is the better message. */
	struct error *err = found->traces.count ? shifts_check(&options->shifts, found) : NULL;
	if (!err || !volume->snapshot_options.growing)
		return err;
	AUTO_FREE char *message = xasprintf("%s (it will apply if one appears)", err->message);
	complain(volume, message);
	error_destroy(err);
	return NULL;
}

static struct error *open_root(struct volume *volume, const struct volume_options *options)
{
	/* So that `ulimit -f` fails a write, as a full disk would, and kills nothing. */
	signal(SIGXFSZ, SIG_IGN);
	TRY(operand_open(
		&(struct operand){ options->trace, options->metadata, options->show_unpacking },
		&volume->root));
	struct root *root = volume->root;
	const char *inside =
		options->mount_point ? root_relative(root, options->mount_point) : NULL;
	if (inside && *inside)
		root->excluded = xstrdup(inside);
	if (options->follow && is_below(options->mount_point, root->metadata_name))
		return error_create(EINVAL, "the metadata %s would be hidden by the mount",
				    root->metadata_name);
	if (options->follow && root_is_archive(root))
		complain(volume, "an archive does not grow, so follow has no effect");
	return NULL;
}

/* What an archive lacks is the likely cause of @err. */
static struct error *blame_archive(const struct root *root, struct error *err)
{
	if (!err || !root->problems.list.count)
		return err;
	return error_append(err, " (%s)", vector_last(&root->problems.list)->what);
}

static struct error *take_first_snapshot(struct volume *volume,
					 const struct volume_options *options)
{
	if (options->rules)
		TRY(rules_read(options->rules, &volume->rules));
	TRY(open_root(volume, options));
	/* A quarter of the memory, between the caches of plain and of filtered selections. */
	volume->snapshot_options =
		(struct snapshot_options){ volume->root, &volume->context,
					   options->follow && !root_is_archive(volume->root),
					   options->cache_bytes / 8 };
	struct engine_options *analyses = &volume->snapshot_options.engine_options;
	*analyses = (struct engine_options){ histories_create(options->cache_bytes / 4),
					     .rules = volume->rules, complain, volume };
	TRY(symbolizer_create(&(struct symbolizer_options){ options->sysroot, options->mount_point,
							    complain, volume },
			      &analyses->symbolizer));
	if (options->maps)
		TRY(maps_trace_read(options->maps, &volume->context, &analyses->maps));
	AUTO(found_traces) found;
	found_traces_search(&found, volume->root, NULL);
	TRY(set_shifts(volume, options, &found));
	return blame_archive(volume->root, snapshot_take(&volume->snapshot_options, &found, NULL,
							 &volume->latest.snapshot));
}

static void warn_of_fits(struct volume *volume)
{
	if (volume->fits.list.count < 2)
		complain(volume, "sync: there is no second host, so it has no effect");
	vector_for_each(fit, &volume->fits.list) {
		AUTO_FREE char *warning = clock_fit_warning(fit);
		AUTO_FREE char *message = warning ? xasprintf("sync: %s", warning) : NULL;
		if (message)
			complain(volume, message);
	}
}

/* Takes the first snapshot again, if its events must tell how to correct its clocks. */
static struct error *calibrate(struct volume *volume, bool sync)
{
	bool drifts = false;
	vector_for_each(shift, &volume->shifts.list)
		drifts |= shift->drift.ppb != 0;
	if (!drifts && !sync)
		return NULL;
	snapshot_put(volume->latest.snapshot);
	volume->latest.snapshot = NULL;
	AUTO(found_traces) found;
	found_traces_search(&found, volume->root, NULL);
	const struct calibration calibration = { &volume->snapshot_options, &found, &volume->index,
						 &volume->shifts };
	if (drifts)
		TRY(calibrate_drifts(&calibration));
	if (sync) {
		TRY(calibrate_hosts(&calibration, &volume->fits));
		volume->snapshot_options.fits = &volume->fits;
		warn_of_fits(volume);
	}
	return snapshot_take(&volume->snapshot_options, &found, NULL, &volume->latest.snapshot);
}

struct error *volume_open(const struct volume_options *options, struct volume **ret)
{
	struct volume *volume = xcalloc(1, sizeof(*volume));
	pthread_mutex_init(&volume->latest.mutex, NULL);
	log_init(&volume->log);
	index_context_init(&volume->context,
			   options->threads ? options->threads : processor_count(),
			   options->cache_bytes);
	read_cache_init(&volume->read_cache, &volume->context, options->cache_bytes);
	pthread_mutex_init(&volume->ownership_mutex, NULL);
	volume->context.stamp_style = options->stamp_style;
	/* localtime_r() need not read $TZ itself. */
	if (options->stamp_style == STAMP_LOCAL)
		tzset();
	volume->ownership = options->ownership;
	volume->has_umask = options->has_umask;
	volume->wants_index = !options->no_index;
	volume->index = (struct store_options){ .write_only = options->distrust_index,
						.verifies = options->verify_index,
						.complain = complain,
						.arg = volume };
	struct error *err = take_first_snapshot(volume, options);
	if (err) {
		volume_close(volume);
		return err;
	}
	if (volume->wants_index && (err = choose_index_path(volume, options))) {
		AUTO_FREE char *message = xasprintf("%s; indexing in memory", err->message);
		complain(volume, message);
		error_destroy(err);
	}
	if ((err = calibrate(volume, options->sync))) {
		volume_close(volume);
		return err;
	}
	*ret = volume;
	return NULL;
}

static void prune_cache(const struct volume *volume)
{
	if (volume->index.in_cache && !volume->index.read_only)
		cache_prune(volume->index.path, CACHE_LIMIT_BYTES);
}

void volume_close(struct volume *volume)
{
	if (!volume)
		return;
	follower_stop(volume->follower);
	snapshot_put(volume->latest.snapshot);
	symbolizer_destroy(volume->snapshot_options.engine_options.symbolizer);
	borrowed_maps_destroy(volume->snapshot_options.engine_options.maps);
	histories_destroy(volume->snapshot_options.engine_options.histories);
	index_context_deinit(&volume->context);
	if (volume->context.units_decoded)
		prune_cache(volume);
	free((char *)volume->index.path);
	rules_destroy(volume->rules);
	root_close(volume->root);
	shifts_deinit(&volume->shifts);
	clock_fits_deinit(&volume->fits);
	log_deinit(&volume->log);
	read_cache_deinit(&volume->read_cache);
	pthread_mutex_destroy(&volume->latest.mutex);
	pthread_mutex_destroy(&volume->ownership_mutex);
	free(volume);
}

uint64_t volume_known_problems(struct volume *volume)
{
	struct store *store = store_open(&(struct store_options){
		.path = volume->index.path, .read_only = "it is only consulted" });
	uint64_t count = trace_index_known_problems(volume->latest.snapshot->trace_set, store);
	store_close(store);
	return count;
}

void volume_start(struct volume *volume)
{
	volume->context.store = store_open(&volume->index);
	prune_cache(volume);
}

const char *volume_path(const struct volume *volume)
{
	return volume->root->label;
}

size_t volume_cache_size(const struct volume *volume)
{
	return volume->read_cache.size;
}

struct error *volume_follow(struct volume *volume)
{
	if (!volume->snapshot_options.growing)
		return NULL;
	return follower_start(&volume->snapshot_options, &volume->latest, &volume->log,
			      &volume->follower);
}

uint64_t volume_generation(struct volume *volume)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	return snapshot->generation;
}

struct ownership volume_ownership(struct volume *volume)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	SCOPED_LOCK(&volume->ownership_mutex);
	struct ownership *ownership = &volume->ownership;
	if (!volume->has_umask && volume->examined_generation < snapshot->generation) {
		ownership->umask |= trace_set_umask(snapshot->trace_set, ownership->group,
						    volume->examined_generation);
		volume->examined_generation = snapshot->generation;
	}
	return *ownership;
}

static struct error *index_plan(const struct plan *plan, void *arg)
{
	(void)arg;
	return plan_index(plan);
}

static struct error *index_analyses(struct snapshot *snapshot)
{
	AUTO(span_tables) tables = { 0 };
	TRY(snapshot_listed_spans(snapshot, &tables));
	if (!tables.list.count)
		return NULL;
	struct engine *engine;
	TRY(snapshot_load_engine(snapshot, &engine));
	/* It is not listed, but profile/threads and profile/cpus are made of it. */
	struct span_table *cpu_time = engine_table_of(engine, &cpu_time_tracker);
	if (span_table_is_declared(cpu_time))
		vector_push(&tables.list, cpu_time);
	return span_tables_run_usable(&tables, engine, index_plan, NULL);
}

struct error *volume_index(struct volume *volume)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	TRY(trace_index_measure_all(snapshot->trace_index));
	struct error *err = index_analyses(snapshot);
	if (err && err->code != EFBIG)
		return err;
	if (err)
		complain(volume, err->message);
	error_destroy(err);
	trace_index_flush(snapshot->trace_index);
	struct store *store = volume->context.store;
	bool complete = store_is_writable(store) ||
			(store_is_open(store) && !volume->context.units_decoded);
	return complete || !volume->wants_index
		       ? NULL
		       : error_create(EIO, "the index could not be written");
}

void volume_progress(struct volume *volume, uint64_t *done, uint64_t *total)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	bool scanned = snapshot->trace_index->scanned;
	*done = scanned ? snapshot->trace_index->indexed_bytes : 0;
	*total = scanned ? snapshot->trace_index->total_bytes : 0;
}

struct error *volume_check(struct volume *volume, struct buffer *out, bool *damage)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	AUTO_SELECTION selection = NULL;
	TRY(snapshot_select(snapshot, &(struct criteria){ .from = INT64_MIN, .until = INT64_MAX },
			    &selection));
	return report_check(selection, out, damage);
}
