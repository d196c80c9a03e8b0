#include "profile/span_profile.h"

#include "base/interrupt.h"
#include "rows/row_text.h"
#include "spans/details.h"

static const struct row_column columns[] = {
	{ "table", ROW_TEXT },	      { "name", ROW_TEXT },	    { "count", ROW_UINT64 },
	{ "total_ns", ROW_INT64 },    { "min_ns", ROW_INT64 },	    { "mean_ns", ROW_INT64 },
	{ "max_ns", ROW_INT64 },      { "max_time_ns", ROW_INT64 }, { "doubtful", ROW_UINT64 },
	{ "unfinished", ROW_UINT64 },
};

/* Of the spans with one name in one table. */
struct figures {
	size_t table;
	struct text name;
	uint64_t count, doubtful, unfinished;
	wide_int total_ns;
	int64_t min_ns, max_ns, max_time;
};

struct figure_set {
	VECTOR(struct figures) list;
	struct id_map indexes; /* by table and a hash of the name, plus one */
	struct arena names;
};

struct span_profile {
	struct span_history *history;
	int64_t from, until;
	size_t first_chapter;
	pthread_mutex_t mutex; /* over the rest */
	struct figure_set figures;
};

/* One chapter's pass. */
struct counter {
	struct pairing pairing;
	struct span_details details;
	const struct span_profile *profile;
	struct figure_set figures;
};

static void figure_set_deinit(struct figure_set *set)
{
	free(set->list.items);
	id_map_deinit(&set->indexes);
	arena_deinit(&set->names);
}

static struct figures *figures_for(struct figure_set *set, size_t table, struct text name)
{
	const char *bytes = name.length ? name.bytes : "";
	struct id_entry *entry = id_map_entry(
		&set->indexes, (struct id_key){ table, hash_bytes(0, bytes, name.length) });
	if (!entry->value) {
		name.bytes = arena_strndup(&set->names, bytes, name.length);
		vector_push(&set->list, (struct figures){ table, name, .min_ns = INT64_MAX,
							  .max_ns = INT64_MIN });
		id_map_set(&set->indexes, entry, (uint32_t)set->list.count);
	}
	return &set->list.items[entry->value - 1];
}

/* The result does not depend on the order of the calls. */
static void add_figures(struct figures *sum, const struct figures *more)
{
	sum->count += more->count;
	sum->doubtful += more->doubtful;
	sum->unfinished += more->unfinished;
	sum->total_ns += more->total_ns;
	sum->min_ns = MIN(sum->min_ns, more->min_ns);
	if (more->max_ns > sum->max_ns ||
	    (more->max_ns == sum->max_ns && more->max_time < sum->max_time)) {
		sum->max_ns = more->max_ns;
		sum->max_time = more->max_time;
	}
}

static struct counter *counter_of(struct pairing *pairing)
{
	return CONTAINER_OF(pairing, struct counter, pairing);
}

/* NULL if @key is outside the window. */
static struct figures *figures_at(struct counter *counter, size_t table,
				  const struct open_span *span, int64_t key)
{
	if (key < counter->profile->from || key > counter->profile->until)
		return NULL;
	return figures_for(&counter->figures, table,
			   span_details_name(&counter->details, table, span, key));
}

static void keep_beginning(struct pairing *pairing, const struct open_span *span)
{
	span_details_keep(&counter_of(pairing)->details, span);
}

static bool count_span(struct pairing *pairing, const struct open_span *span, bool is_doubtful)
{
	struct figures *figures =
		figures_at(counter_of(pairing), span->table, span, pairing->cursor.key);
	if (!figures)
		return true;
	struct figures one = { .count = 1, .doubtful = is_doubtful, .max_time = span->time };
	one.total_ns = one.min_ns = one.max_ns = pairing_duration(pairing, span);
	add_figures(figures, &one);
	return true;
}

/* Half a pair counts where it turns out to be one, so that windows add up. */
static void count_half(struct counter *counter, size_t table, const struct open_span *span,
		       int64_t key)
{
	struct figures *figures = figures_at(counter, table, span, key);
	if (figures)
		figures->unfinished++;
}

static void count_unfinished(struct pairing *pairing, size_t table, const struct open_span *span)
{
	count_half(counter_of(pairing), table, span, pairing->cursor.key);
}

static void counter_deinit(struct counter *counter)
{
	figure_set_deinit(&counter->figures);
	span_details_deinit(&counter->details);
	pairing_deinit(&counter->pairing);
}

static struct error *count_chapter(void *arg, size_t index)
{
	static const struct span_visitor visitor = { keep_beginning, count_span, count_unfinished };
	struct span_profile *profile = arg;
	const struct span_plan *plan = span_history_plan(profile->history);
	size_t chapter = profile->first_chapter + index;
	AUTO(counter) counter = { .profile = profile };
	pairing_init(&counter.pairing, plan, &visitor);
	span_details_init(&counter.details, &counter.pairing, false);
	TRY(span_history_restore(profile->history, chapter, &counter.pairing.open));
	TRY(pairing_run(&counter.pairing, chapter));
	if (chapter + 1 == plan->schedule->chapters->list.count) {
		AUTO(open_span_list) open = open_spans_list(&counter.pairing.open);
		vector_for_each(span, &open.list)
			count_half(&counter, (*span)->table, *span,
				   plan->schedule->selection->last_key);
	}
	if (counter.details.error)
		return error_copy(counter.details.error);
	SCOPED_LOCK(&profile->mutex);
	vector_for_each(own, &counter.figures.list)
		add_figures(figures_for(&profile->figures, own->table, own->name), own);
	return NULL;
}

static int compare_figures(const void *left, const void *right)
{
	const struct figures *a = left, *b = right;
	if (a->total_ns != b->total_ns)
		return COMPARE(b->total_ns, a->total_ns);
	return a->table != b->table ? COMPARE(a->table, b->table)
				    : strcmp(a->name.bytes, b->name.bytes);
}

static void put_row(const struct row_printer *printer, const char *table,
		    const struct figures *figures, struct buffer *out)
{
	bool any = figures->count;
	const struct datum row[] = {
		datum_string(table),
		figures->name.length ? datum_string(figures->name.bytes) : DATUM_NONE,
		datum_unsigned(figures->count),
		datum_signed((int64_t)MIN(MAX(figures->total_ns, INT64_MIN), INT64_MAX)),
		any ? datum_signed(figures->min_ns) : DATUM_NONE,
		any ? datum_signed((int64_t)(figures->total_ns / figures->count)) : DATUM_NONE,
		any ? datum_signed(figures->max_ns) : DATUM_NONE,
		any ? datum_signed(figures->max_time) : DATUM_NONE,
		datum_unsigned(figures->doubtful),
		datum_unsigned(figures->unfinished),
	};
	row_printer_put(printer, row, out);
}

struct error *span_profile_write(struct span_history *history, int64_t from, int64_t until,
				 struct buffer *out)
{
	const struct span_plan *plan = span_history_plan(history);
	struct span_profile profile = { history, from, until, .mutex = PTHREAD_MUTEX_INITIALIZER };
	size_t end;
	chapters_find(plan->schedule->chapters, from, until, &profile.first_chapter, &end);
	struct error *err = pool_for(schedule_pool(plan->schedule),
				     plan->table_count ? end - profile.first_chapter : 0,
				     count_chapter, &profile);
	if (!err) {
		struct row_printer *printer =
			row_printer_create(columns, ARRAY_SIZE(columns), STYLE_CSV);
		row_printer_put_header(printer, out);
		vector_sort(&profile.figures.list, compare_figures);
		vector_for_each(figures, &profile.figures.list)
			put_row(printer, plan->tables[figures->table].table.path, figures, out);
		row_printer_destroy(printer);
	}
	figure_set_deinit(&profile.figures);
	return err;
}
