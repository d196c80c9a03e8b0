/* profile/: where the time of the trace, or of a window, went. */
#include "paths/entries.h"
#include "paths/parts_content.h"
#include "profile/span_profile.h"
#include "profile/stacks.h"
#include "profile/thread_profile.h"
#include "rows/row_text.h"
#include "snapshot/shared_spans.h"
#include "threads/schedule_load.h"

static struct error *open_threads(const struct node *node, struct content **ret)
{
	int64_t from, until;
	TRY(node_find_keys(node, &from, &until));
	struct schedule *schedule;
	TRY(snapshot_schedule(node->snapshot, &schedule));
	TRY(schedule_load(schedule));
	struct row_source *rows;
	TRY(thread_profile_create(schedule, from, until, &rows));
	return content_of_parts(node, row_text_parts(rows, STYLE_CSV), ret);
}

static struct error *open_spans(const struct node *node, struct content **ret)
{
	int64_t from, until;
	TRY(node_find_keys(node, &from, &until));
	AUTO_SPAN_HISTORY history = NULL;
	TRY(snapshot_listed_history(node->snapshot, &history));
	AUTO_BUFFER text = { 0 };
	TRY(span_profile_write(history, from, until, &text));
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static struct error *write_stacks(const struct node *node, struct buffer *out)
{
	AUTO(span_tables) tables = { 0 };
	if (span_kind_is_declared(SPAN_CALLS, snapshot_meanings(node->snapshot)))
		TRY(snapshot_listed_spans(node->snapshot, &tables));
	vector_for_each(table, &tables.list) {
		if (table->kind != SPAN_CALLS)
			continue;
		int64_t from, until;
		TRY(node_find_keys(node, &from, &until));
		AUTO_SPAN_HISTORY history = NULL;
		TRY(snapshot_span_history(node->snapshot, table, 1, &history));
		return stacks_write(history, from, until, out);
	}
	return NULL;
}

static struct error *open_stacks(const struct node *node, struct content **ret)
{
	AUTO_BUFFER text = { 0 };
	TRY(write_stacks(node, &text));
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static const struct file_ops stacks_file = { open_stacks };
static const struct file_ops threads_file = { open_threads };
static const struct file_ops spans_file = { open_spans };

static const struct fixed_entry entries[] = {
	{ "threads.csv", .file = &threads_file },
	{ "spans.csv", .file = &spans_file },
	{ "stacks.folded", .file = &stacks_file },
	{ "timeline.pftrace", .file = &timeline_file },
	{ NULL },
};

const struct directory_ops profile_directory = { entries };
