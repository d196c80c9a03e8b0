/*
 * The directory cache says when something may have changed. A search, mostly of that cache, then
 * finds what, and a new snapshot takes over all that it can from the one before.
 *
 * 1. This thread alone replaces the latest snapshot, and generations go up by one.
 * 2. A snapshot never changes once others can see it, but for its index filling in. Those who have
 *    an earlier one keep it for as long as they like.
 * 3. The watermark never goes back, so merged files keep what they have shown.
 */
#include "snapshot/follower.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/interrupt.h"

#define POLL_MS 400
#define POLL_NS (POLL_MS * (NS_PER_S / 1000))

/*
 * A tracer flushes all its streams within a few milliseconds. Seeing only some would make the
 * others' events arrive late, and merged files would be replaced instead of growing.
 */
#define SETTLE_MS 40
#define MOST_SETTLES 5

/*
 * A search misses a directory that is renamed meanwhile, as a chunk is when its session rotates.
 * Files would shrink and be replaced, so they count as gone only after missing for this long.
 */
#define MISSING_GRACE_NS (NS_PER_S / 2)

/*
 * Nothing but reading a file again tells an append from an append with an overwrite. This much in
 * each POLL_MS takes about 5 ms, so it costs a trace that never stops growing 1 or 2% of a CPU.
 */
#define RECHECK_BYTES (16 * MIB)

struct follower {
	const struct snapshot_options *options;
	struct latest_snapshot *latest;
	struct log *log;
	pthread_t thread;
	int stop_fd;
	struct directory_cache *directories;
	int64_t next_sweep; /* by monotonic_ns() */
	bool is_behind; /* the latest snapshot may lack what the cache has */
	size_t next_recheck; /* among the data files */
	uint64_t recheck_allowance; /* in bytes */
	int64_t last_recheck; /* by monotonic_ns() */
	int64_t grace_ends; /* by monotonic_ns(); 0 unless files are missing */
};

static bool should_stop(void *arg)
{
	struct pollfd stop = { ((struct follower *)arg)->stop_fd, POLLIN };
	return poll(&stop, 1, 0) > 0;
}

/* Whether something happened in the trace within @timeout_ms. */
static bool await_change(struct follower *follower, int timeout_ms)
{
	struct pollfd fds[] = { { follower->stop_fd, POLLIN },
				{ directory_cache_fd(follower->directories), POLLIN } };
	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) <= 0 || fds[0].revents)
		return false;
	return directory_cache_take_events(follower->directories);
}

/* Waits until changes pause, but not for long. */
static void let_settle(struct follower *follower)
{
	for (int i = 0; i < MOST_SETTLES; i++) {
		poll(&(struct pollfd){ follower->stop_fd, POLLIN }, 1, SETTLE_MS);
		if (!await_change(follower, 0))
			return;
	}
}

static void refresh_directories(struct follower *follower)
{
	int64_t now = monotonic_ns();
	bool sweeps = now >= follower->next_sweep;
	if (sweeps)
		follower->next_sweep = now + POLL_NS;
	follower->is_behind |= directory_cache_refresh(follower->directories, sweeps);
	/* Such metadata may lie in none of the directories. */
	follower->is_behind |= follower->options->root->shares_metadata;
}

/* The first call since files went missing starts the grace period. */
static bool is_within_grace(struct follower *follower)
{
	int64_t now = monotonic_ns();
	if (!follower->grace_ends)
		follower->grace_ends = now + MISSING_GRACE_NS;
	return now < follower->grace_ends;
}

/* Whether any file is known to have been overwritten. They take turns at being read first. */
static bool finds_overwrite(struct follower *follower, const struct trace_set *trace_set,
			    uint64_t *allowance)
{
	size_t count = trace_set->files.count, first = follower->next_recheck;
	bool found = false;
	for (size_t i = first; i < first + count; i++) {
		struct data_file *data_file = trace_set->files.items[i % count];
		if (*allowance)
			follower->next_recheck = (i + 1) % count;
		found |= !file_recheck(&data_file->file, allowance);
	}
	return found;
}

/* The allowance comes with time, so that frequent updates do not reread more. */
static bool recheck(struct follower *follower, const struct trace_set *trace_set)
{
	int64_t now = monotonic_ns();
	uint64_t earned = RECHECK_BYTES * MIN(now - follower->last_recheck, POLL_NS) / POLL_NS;
	follower->recheck_allowance = MIN(follower->recheck_allowance + earned, RECHECK_BYTES);
	follower->last_recheck = now;
	return finds_overwrite(follower, trace_set, &follower->recheck_allowance);
}

static struct error *catch_up(struct follower *follower)
{
	AUTO_SNAPSHOT earlier = latest_snapshot_get(follower->latest);
	refresh_directories(follower);
	bool is_outdated = finds_overwrite(follower, earlier->trace_set, &(uint64_t){ 0 }) ||
			   snapshot_has_newly_quiet_stream(earlier);
	if (!follower->is_behind && !is_outdated)
		return NULL;
	follower->is_behind = true;
	AUTO(found_traces) found;
	found_traces_search(&found, follower->options->root, follower->directories);
	if (found.hash != earlier->files_hash || is_outdated) {
		AUTO_SNAPSHOT later = NULL;
		TRY(snapshot_take(follower->options, &found, earlier, &later));
		if (recheck(follower, later->trace_set)) {
			snapshot_put(later);
			later = NULL;
			TRY(snapshot_take(follower->options, &found, earlier, &later));
		}
		if (snapshot_loses_files(later, earlier) && is_within_grace(follower))
			return NULL;
		assert(later->least_watermark >= earlier->least_watermark);
		latest_snapshot_replace(follower->latest, later);
	}
	follower->grace_ends = 0;
	follower->is_behind = false;
	return NULL;
}

/* The next look acts on what this finds. */
static void recheck_while_idle(struct follower *follower)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(follower->latest);
	recheck(follower, snapshot->trace_set);
}

static void *follow(void *arg)
{
	struct follower *follower = arg;
	interrupt_watch((struct interrupt){ should_stop, follower });
	while (!should_stop(follower)) {
		/* A file can go between being found and being read; the next look will do. */
		struct error *err = catch_up(follower);
		if (err)
			log_error(follower->log, "following", err);
		error_destroy(err);
		if (await_change(follower, POLL_MS))
			let_settle(follower);
		else
			recheck_while_idle(follower);
	}
	return NULL;
}

static void follower_destroy(struct follower *follower)
{
	close(follower->stop_fd);
	directory_cache_destroy(follower->directories);
	free(follower);
}

struct error *follower_start(const struct snapshot_options *options, struct latest_snapshot *latest,
			     struct log *log, struct follower **ret)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC);
	if (stop_fd < 0)
		return error_from_errno("cannot follow the trace");
	struct follower *follower = xmalloc(sizeof(*follower));
	*follower = (struct follower){ .options = options,
				       .latest = latest,
				       .log = log,
				       .stop_fd = stop_fd,
				       .directories = directory_cache_create(options->root),
				       .is_behind = true };
	if (directory_cache_fd(follower->directories) < 0)
		log_add(log, "following: inotify is not available; polling instead");
	if ((errno = thread_start(&follower->thread, follow, follower))) {
		struct error *err = error_from_errno("cannot follow the trace");
		follower_destroy(follower);
		return err;
	}
	*ret = follower;
	return NULL;
}

void follower_stop(struct follower *follower)
{
	if (!follower)
		return;
	eventfd_write(follower->stop_fd, 1);
	pthread_join(follower->thread, NULL);
	follower_destroy(follower);
}
