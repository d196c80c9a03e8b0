/* The root, and each narrowed directory. Whatever is added at the top gets its row here. */
#include "paths/entries.h"

static bool is_root(const struct node *node)
{
	return !node_is_narrowed(node);
}

/* A trace can be cut by stream and by time, but not by a test of its events. */
static bool selects_packets(const struct node *node)
{
	return !node->tests.count && !node->thread_lists.count;
}

static bool has_profile(const struct node *node)
{
	return !node->tests.count && !node->streams.is_one_stream;
}

static bool has_all_streams(const struct node *node)
{
	return !node_picks_streams(node);
}

/* An only host would have whoever walks the tree read all of it twice. */
static bool has_several_hosts(const struct node *node)
{
	return node->snapshot->trace_set->traces.count > 1 &&
	       snapshot_hosts(node->snapshot)->count > 1;
}

static const char no_packets[] = "a trace can be cut only by time/, streams/ and hosts/";

static const struct fixed_entry entries[] = {
	{ "README.txt", .file = &readme_file, .is_present = is_root, .ignores_losses = true },
	{ "all", &all_directory, .needs_events = true },
	{ "events", &events_directory, .needs_events = true },
	{ "parquet", &parquet_directory, .needs_events = true },
	{ "streams", &streams_directory, .data = "" },
	{ "hosts", &hosts_directory, .is_present = has_all_streams, .is_listed = has_several_hosts,
	  .absence = "hosts/ is not under streams/ or hosts/" },
	{ "time", &time_directory },
	{ "where", &where_directory },
	{ "threads", &threads_directory },
	{ "processes", &processes_directory },
	{ "spans", &spans_directory },
	{ "profile", &profile_directory, .is_present = has_profile,
	  .absence = "profile/ is not under streams/ or where/" },
	{ "ctf", &ctf_directory, .is_present = selects_packets, .absence = no_packets, .data = "",
	  .ignores_losses = true },
	{ "ctf2", &ctf2_directory, .is_present = selects_packets, .absence = no_packets, .data = "",
	  .ignores_losses = true },
	{ "info", &info_directory, .ignores_losses = true, .needs_events = true },
	{ ".ctffs", &control_directory, .is_present = is_root, .ignores_losses = true },
	{ NULL },
};

const struct directory_ops top_directory = { entries };
