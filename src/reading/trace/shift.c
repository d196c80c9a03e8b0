#include "trace/shift.h"

#include <errno.h>

#include "base/nearest.h"
#include "event/time.h"
#include "trace/grouping.h"
#include "trace/search.h"

static const struct clock_line no_fit;

static bool is_within(const char *path, const char *directory)
{
	const char *rest = skip_prefix(path, directory);
	return !*directory || (rest && (!*rest || *rest == '/'));
}

bool shift_applies(const struct shift *shift, const char *directory)
{
	if (is_within(directory, shift->directory))
		return true;
	AUTO_FREE char *name = directory_name_in_tree(directory);
	return is_within(name, shift->directory);
}

void shifts_deinit(struct shifts *shifts)
{
	free(shifts->list.items);
	map_deinit(&shifts->fits_by_directory);
	map_deinit(&shifts->fits_by_name);
	map_deinit(&shifts->fits_by_parent);
}

/* Cuts the last part off @name. False if it has only one. */
static bool go_up(char *name)
{
	char *slash = strrchr(name, '/');
	if (slash)
		*slash = '\0';
	return slash;
}

static void share_fit(struct map *map, const char *name, const struct clock_line *line)
{
	const struct clock_line *other = map_get(map, name);
	map_put(map, name, !other || other == line ? line : &no_fit);
}

void shifts_set_fit(struct shifts *shifts, const char *directory, const struct clock_line *line)
{
	map_put(&shifts->fits_by_directory, directory, line);
	AUTO_FREE char *name = directory_name_in_tree(directory);
	share_fit(&shifts->fits_by_name, name, line);
	while (go_up(name))
		share_fit(&shifts->fits_by_parent, name, line);
}

static const struct clock_line *find_fit(const struct shifts *shifts, const char *directory)
{
	const struct clock_line *line = map_get(&shifts->fits_by_directory, directory);
	if (line || !shifts->fits_by_directory.count)
		return line ? line : &no_fit;
	AUTO_FREE char *name = directory_name_in_tree(directory);
	line = map_get(&shifts->fits_by_name, name);
	while (!line && go_up(name))
		line = map_get(&shifts->fits_by_parent, name);
	return line ? line : &no_fit;
}

/* The same drift, for times to which @shift is yet to be added. */
static struct drift before_shift(struct drift drift, wide_int shift)
{
	wide_int anchor = MIN(MAX(drift.anchor - shift, TIME_FIRST), TIME_LAST);
	return (struct drift){ drift.ppb ? (int64_t)anchor : 0, drift.ppb };
}

struct correction shifts_total(const struct shifts *shifts, const char *directory)
{
	struct clock_line given = { .drift.anchor = TIME_LAST };
	vector_for_each(shift, &shifts->list) {
		if (!shift_applies(shift, directory))
			continue;
		given.shift += shift->ns;
		if (shift->drift.anchor != TIME_NONE) {
			given.drift.anchor = MIN(given.drift.anchor, shift->drift.anchor);
			given.drift.ppb += shift->drift.ppb;
		}
	}
	const struct clock_line *fit = find_fit(shifts, directory);
	return (struct correction){ given.shift + fit->shift,
				    { [DRIFT_GIVEN] = before_shift(given.drift, given.shift),
				      [DRIFT_FITTED] = before_shift(fit->drift, given.shift) } };
}

static struct error *no_such_directory(const struct shift *shift,
				       const struct found_traces *found_traces)
{
	AUTO(nearest) nearest = { shift->directory };
	vector_for_each(found, &found_traces->traces) {
		AUTO_FREE char *name = directory_name_in_tree(found->directory);
		for (char *end = name + strlen(name); end && *name; end = strrchr(name, '/')) {
			*end = '\0';
			nearest_consider(&nearest, name);
		}
	}
	struct error *err = error_create(ENOENT, "%s: no trace is in or below `%s`",
					 shift->drift.ppb ? "drift" : "shift", shift->directory);
	if (nearest.count || !found_traces->traces.count)
		return nearest_offer(&nearest, err);
	const char *first = found_traces->traces.items[0].directory;
	if (*first)
		error_append(err, "; one is in `%s`", first);
	else
		error_append(err, "; the only one is at the top, so give no directory");
	return err;
}

struct error *shifts_check(const struct shifts *shifts, const struct found_traces *found_traces)
{
	vector_for_each(shift, &shifts->list) {
		bool used = !*shift->directory;
		for (size_t i = 0; !used && i < found_traces->traces.count; i++)
			used = shift_applies(shift, found_traces->traces.items[i].directory);
		if (!used)
			return no_such_directory(shift, found_traces);
	}
	return NULL;
}
