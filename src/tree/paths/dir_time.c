/* time/WINDOW.EXT and time/WINDOW/. Any window opens; round ones over the trace are listed. */
#include <errno.h>

#include "base/ascii.h"
#include "base/nearest.h"
#include "paths/entries.h"
#include "paths/events_file.h"

/* If @name is a window with an unknown extension, that is a better reason than @err. */
static struct error *blame_extension(const char *name, struct error *err)
{
	const char *dot = strrchr(name, '.');
	if (!dot || !ascii_matches_glob(dot, ".[A-Za-z]*"))
		return err;
	AUTO_FREE char *stem = xstrndup(name, (size_t)(dot - name));
	struct error *stem_err = time_window_parse(stem, false, &(struct time_window){ 0 });
	if (stem_err) {
		error_destroy(stem_err);
		return err;
	}
	error_destroy(err);
	AUTO(listing) files = { 0 };
	listing_add_events_files(&files, stem);
	AUTO(nearest) nearest = { name };
	vector_for_each(file, &files.entries)
		nearest_consider_file(&nearest, file->name);
	return nearest_offer(&nearest, error_create(EINVAL, "`%s` is not a format", dot));
}

static struct error *lookup(struct node *node, char *name)
{
	const struct extension *extension = cut_extension(name);
	struct time_window window;
	bool local = node->snapshot->trace_index->formats->stamp_style == STAMP_LOCAL;
	struct error *err = time_window_parse(name, local, &window);
	if (err)
		return extension ? err : blame_extension(name, err);
	if (!trace_set_has_clock(node->snapshot->trace_set))
		return error_create(EINVAL, "the trace has no clock");
	vector_push(&node->windows, window);
	return node_become_narrowed(node, extension);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	if (node->has_only_spans)
		return NULL;
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	struct round_windows windows;
	TRY(round_windows_find(selection->trace_index, selection->from, selection->until,
			       &windows));
	for (uint64_t i = 0; i < windows.count; i++) {
		AUTO_FREE char *name = round_windows_name(&windows, i);
		listing_add_events_files(listing, name);
	}
	return NULL;
}

const struct directory_ops time_directory = { .lookup = lookup, .list = list };
