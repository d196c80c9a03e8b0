#include "threads/gap_map.h"

/* The last is that of a stream that is missing altogether, and may be any CPU's. */
enum gap_scope { IN_ALL, IN_TRACE, IN_STREAM, ON_CPU, ON_UNKNOWN_CPU };

struct scoped_gap {
	enum gap_scope scope;
	uint32_t owner; /* a trace or a stream */
	int64_t cpu;
	int64_t from, until;
};

static int compare_scopes(const struct scoped_gap *a, const struct scoped_gap *b)
{
	if (a->scope != b->scope)
		return COMPARE(a->scope, b->scope);
	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->cpu, b->cpu);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct scoped_gap *a = left, *b = right;
	int order = compare_scopes(a, b);
	return order ? order : COMPARE(a->from, b->from);
}

static void add(struct gap_map *map, const struct gap *gap, enum gap_scope scope, uint32_t owner)
{
	vector_push(&map->list, (struct scoped_gap){ scope, owner, scope == ON_CPU ? gap->cpu : 0,
						     gap->from, gap->until });
}

static bool is_of_unknown_stream(const struct gap *gap)
{
	return gap->stream == STREAM_NONE && gap->cpu == ID_NONE && gap->from == INT64_MIN &&
	       gap->until == INT64_MAX;
}

static void join_overlapping(struct gap_map *map)
{
	size_t count = 0;
	vector_for_each(gap, &map->list) {
		struct scoped_gap *last = count ? &map->list.items[count - 1] : NULL;
		if (last && !compare_scopes(last, gap) && gap->from <= last->until) {
			last->until = MAX(last->until, gap->until);
		} else {
			map->overall_count += gap->scope == IN_ALL;
			map->list.items[count++] = *gap;
		}
	}
	map->list.count = count;
}

void gap_map_init(struct gap_map *map, const struct gaps *gaps, const struct trace_set *trace_set,
		  const bool *wanted)
{
	*map = (struct gap_map){ .first = INT64_MAX };
	if (!gaps->list.count)
		return;
	AUTO_POINTER(bool) matters = xcalloc(trace_set->streams.count, sizeof(*matters));
	for (size_t i = 0; i < trace_set->streams.count; i++)
		matters[i] = stream_may_have(trace_set->streams.items[i], wanted);
	vector_for_each(gap, &gaps->list) {
		if (gap->stream != STREAM_NONE && !matters[gap->stream])
			continue;
		map->first = MIN(map->first, gap->from);
		add(map, gap, IN_ALL, 0);
		add(map, gap, IN_TRACE, gap->trace);
		add(map, gap, is_of_unknown_stream(gap) ? ON_UNKNOWN_CPU : ON_CPU, gap->trace);
		if (gap->stream != STREAM_NONE)
			add(map, gap, IN_STREAM, gap->stream);
	}
	vector_sort(&map->list, compare_gaps);
	join_overlapping(map);
}

void gap_map_deinit(struct gap_map *map)
{
	free(map->list.items);
}

/* The last gap of the scope that overlaps @time, or NULL. */
static const struct scoped_gap *overlaps(const struct gap_map *map, struct scoped_gap time)
{
	const struct scoped_gap *gaps = map->list.items;
	int64_t from = time.from;
	time.from = time.until;
	size_t after = PARTITION_POINT(i, 0, map->list.count, compare_gaps(&gaps[i], &time) <= 0);
	return after && !compare_scopes(&gaps[after - 1], &time) && gaps[after - 1].until >= from
		       ? &gaps[after - 1]
		       : NULL;
}

bool gap_anywhere(const struct gap_map *map, int64_t from, int64_t until)
{
	const struct scoped_gap *gaps = map->list.items;
	size_t after = PARTITION_POINT(i, 0, map->overall_count, gaps[i].from <= until);
	return after && gaps[after - 1].until >= from;
}

bool gap_in_trace(const struct gap_map *map, uint32_t trace, int64_t from, int64_t until)
{
	return overlaps(map, (struct scoped_gap){ IN_TRACE, trace, 0, from, until });
}

bool gap_in_stream(const struct gap_map *map, size_t stream, int64_t from, int64_t until)
{
	return overlaps(map, (struct scoped_gap){ IN_STREAM, (uint32_t)stream, 0, from, until });
}

static bool lacks_unknown_stream(const struct gap_map *map, uint32_t trace)
{
	return overlaps(map, (struct scoped_gap){ ON_UNKNOWN_CPU, trace });
}

/* Of the gaps of that CPU and those of all CPUs, the one that ends last; or NULL. */
static const struct scoped_gap *last_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu,
					    int64_t from, int64_t until)
{
	const struct scoped_gap *own =
		overlaps(map, (struct scoped_gap){ ON_CPU, trace, cpu, from, until });
	const struct scoped_gap *all =
		overlaps(map, (struct scoped_gap){ ON_CPU, trace, ID_NONE, from, until });
	return own && (!all || own->until > all->until) ? own : all;
}

bool gap_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t from, int64_t until)
{
	return last_on_cpu(map, trace, cpu, from, until) || lacks_unknown_stream(map, trace);
}

void gap_bounds_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t *from,
		       int64_t *until)
{
	if (lacks_unknown_stream(map, trace))
		return;
	int64_t first = *until, last = *from;
	for (int64_t rest = *until;; rest = first - 1) {
		const struct scoped_gap *gap = last_on_cpu(map, trace, cpu, *from, rest);
		if (!gap)
			break;
		last = MAX(last, gap->until);
		if ((first = gap->from) <= *from)
			break;
	}
	*from = MAX(*from, first);
	*until = MIN(*until, last);
}

uint64_t gap_time_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t from,
			 int64_t until)
{
	uint64_t sum = 0;
	while (from < until) {
		const struct scoped_gap *gap = last_on_cpu(map, trace, cpu, from, until - 1);
		if (!gap)
			break;
		sum += (uint64_t)MIN(until, gap->until) - (uint64_t)MAX(from, gap->from);
		until = gap->from;
	}
	return sum;
}

bool gap_free_around(const struct gap_map *map, uint32_t trace, int64_t key, int64_t *from,
		     int64_t *until)
{
	const struct scoped_gap *gaps = map->list.items, time = { IN_TRACE, trace, 0, key, key };
	size_t count = map->list.count;
	if (overlaps(map, time))
		return false;
	size_t next = PARTITION_POINT(i, 0, count, compare_gaps(&gaps[i], &time) <= 0);
	*from = next && !compare_scopes(&gaps[next - 1], &time) ? gaps[next - 1].until + 1
								: INT64_MIN;
	*until = next < count && !compare_scopes(&gaps[next], &time) ? gaps[next].from - 1
								     : INT64_MAX;
	return true;
}
