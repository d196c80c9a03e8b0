#include "trace/shift.h"

#include <errno.h>

#include "base/nearest.h"
#include "trace/grouping.h"
#include "trace/search.h"

static bool is_within(const char *path, const char *directory)
{
	const char *rest = skip_prefix(path, directory);
	return !*directory || (rest && (!*rest || *rest == '/'));
}

static bool shift_applies(const struct shift *shift, const char *directory)
{
	if (is_within(directory, shift->directory))
		return true;
	AUTO_FREE char *name = directory_name_in_tree(directory);
	return is_within(name, shift->directory);
}

wide_int shifts_total(const struct shifts *shifts, const char *directory)
{
	wide_int total = 0;
	vector_for_each(shift, &shifts->list)
		total += shift_applies(shift, directory) ? shift->ns : 0;
	return total;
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
	struct error *err =
		error_create(ENOENT, "shift: no trace is in or below `%s`", shift->directory);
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
