/*
 * ctffs diff: joins two runs' profile/spans by table and name, or their profile/stacks.folded by
 * stack. It reads those as files, so a directory of a mount serves as well as a trace.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "cli/commands.h"
#include "format/escape.h"
#include "plots/wording.h"

/* Fewer rows than this have a median that is mostly chance. */
#define LEAST_JUDGED_COUNT 30

enum { SIDE_A, SIDE_B, SIDE_COUNT };
enum figure { COUNT, TOTAL, P50, P99, SELF, FIGURE_COUNT };

/* As in profile/spans. Each before SELF is printed for both sides. */
static const char *const figure_names[] = { "count", "total_ns", "p50_ns", "p99_ns", "self_ns" };

struct row {
	const char *table, *name; /* a stack has only a name, and a span may have none */
	int64_t figures[SIDE_COUNT][FIGURE_COUNT];
	bool has_percentiles[SIDE_COUNT];
};

struct join {
	VECTOR(struct row *) rows;
	struct map by_key;
	struct arena arena;
};

static void join_deinit(struct join *join)
{
	free(join->rows.items);
	map_deinit(&join->by_key);
	arena_deinit(&join->arena);
}

static struct row *row_for(struct join *join, const char *table, const char *name)
{
	AUTO_BUFFER key = { 0 };
	buffer_append(&key, table, strlen(table) + 1);
	buffer_puts(&key, name ? name : "");
	void **slot = map_slot(&join->by_key, key.data, key.length);
	if (!*slot) {
		struct row *row = *slot = ARENA_NEW(&join->arena, struct row, 1);
		row->table = arena_strdup(&join->arena, table);
		row->name = name ? arena_strdup(&join->arena, name) : NULL;
		vector_push(&join->rows, row);
	}
	return *slot;
}

static int64_t saturate(wide_int value)
{
	return (int64_t)MIN(MAX(value, -INT64_MAX), INT64_MAX);
}

static int64_t change_of(const struct row *row)
{
	return saturate((wide_int)row->figures[SIDE_B][SELF] - row->figures[SIDE_A][SELF]);
}

/* Reading */

/* A trace, or if it has no volume, a directory of a mount. */
struct side {
	const char *operand;
	struct volume *volume;
	struct notices notices;
};

static void side_deinit(struct side *side)
{
	notices_deinit(&side->notices);
	volume_close(side->volume);
}

/* No listing has this name, so no copy of a mount does. */
static bool is_mounted_tree(const char *directory)
{
	AUTO_FREE char *path = xasprintf("%s/spans/open/by/.", directory);
	return access(path, F_OK) == 0;
}

static struct error *append_bytes(void *out, const char *data, size_t size)
{
	buffer_append(out, data, size);
	return NULL;
}

static struct error *read_file(struct side *side, const char *name, struct buffer *out)
{
	if (side->volume)
		return error_prefix(volume_write_all(side->volume, name, 0, UINT64_MAX,
						     append_bytes, out, &side->notices),
				    "%s: %s", side->operand, name);
	AUTO_FREE char *path = xasprintf("%s/%s", side->operand, name);
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = -1;
	while (fd >= 0 && (size = read(fd, buffer_reserve(out, MIB), MIB)) > 0)
		out->length += (size_t)size;
	return size ? error_append(error_from_errno("%s", path),
				   "; the mount's .ctffs/log says why")
		    : NULL;
}

/* Names that differ only in bytes that are not UTF-8 are one name here, without percentiles. */
static void add_figures(struct row *row, int side, const json_t *record)
{
	int64_t *figures = row->figures[side];
	if (json_integer_value(json_object_get(record, figure_names[COUNT])))
		row->has_percentiles[side] = !figures[COUNT];
	for (enum figure i = 0; i < FIGURE_COUNT; i++)
		figures[i] = saturate((wide_int)figures[i] +
				      json_integer_value(json_object_get(record, figure_names[i])));
}

static struct error *read_spans(struct side *side, int index, struct join *join)
{
	AUTO_BUFFER text = { 0 };
	TRY(read_file(side, "profile/spans.jsonl", &text));
	uint64_t doubtful = 0;
	for (char *rest = buffer_string(&text), *line; (line = strtok_r(rest, "\n", &rest));) {
		json_auto_t *record = json_loads(line, JSON_ALLOW_NUL, NULL);
		const char *table = json_string_value(json_object_get(record, "table"));
		if (!table)
			return error_create(EINVAL,
					    "%s: profile/spans.jsonl has a line that is no row",
					    side->operand);
		const char *name = json_string_value(json_object_get(record, "name"));
		add_figures(row_for(join, table, name), index, record);
		doubtful += (uint64_t)json_integer_value(json_object_get(record, "doubtful"));
	}
	if (doubtful)
		print_message(side->operand,
			      arena_printf(&join->arena, "the figures leave out %s",
					   word_count_of(&join->arena, doubtful, "doubtful span")));
	return NULL;
}

static struct error *read_stacks(struct side *side, int index, struct join *join)
{
	AUTO_BUFFER text = { 0 };
	TRY(read_file(side, "profile/stacks.folded", &text));
	if (!text.length)
		print_message(side->operand, "it has no function calls");
	for (char *rest = buffer_string(&text), *line; (line = strtok_r(rest, "\n", &rest));) {
		char *space = strrchr(line, ' ');
		if (!space)
			return error_create(EINVAL,
					    "%s: profile/stacks.folded has a line without a time",
					    side->operand);
		*space = '\0';
		int64_t *self = &row_for(join, "", line)->figures[index][SELF];
		*self = saturate((wide_int)*self + strtoll(space + 1, NULL, 10));
	}
	return NULL;
}

static struct error *read_side(const struct options *options, int index, struct join *spans,
			       struct join *stacks)
{
	struct volume_options settings = options->volume;
	if (index == SIDE_B) {
		settings.trace = options->operands.items[0];
		/* An index is of one trace. */
		settings.no_index |= settings.index != NULL;
	}
	AUTO(side) side = { settings.trace };
	if (!is_mounted_tree(side.operand)) {
		struct error *err = volume_open(&settings, &side.volume);
		/* Rules or a shift may fit only one of the runs. */
		if (err)
			return skip_prefix(err->message, side.operand)
				       ? err
				       : error_prefix(err, "%s", side.operand);
		volume_start(side.volume);
	}
	if (options->format != DIFF_FOLDED || options->has_limit)
		TRY(read_spans(&side, index, spans));
	if (options->format == DIFF_FOLDED)
		TRY(read_stacks(&side, index, stacks));
	if (side.volume)
		print_closing_lines(side.operand, side.volume, &side.notices);
	return NULL;
}

/* Writing */

/* A row's table and name are followed by these. */
#define CELL_COUNT (SIDE_COUNT * SELF + 1)
#define CHANGE_CELL (CELL_COUNT - 1)

static const char *cell_name(struct arena *arena, size_t cell)
{
	return cell == CHANGE_CELL ? "change_ns"
				   : arena_printf(arena, "%s_%c", figure_names[cell / SIDE_COUNT],
						  "ab"[cell % SIDE_COUNT]);
}

/* False if it is absent. */
static bool cell_value(const struct row *row, size_t cell, int64_t *ret)
{
	size_t side = cell % SIDE_COUNT, figure = cell / SIDE_COUNT;
	*ret = cell == CHANGE_CELL ? change_of(row) : row->figures[side][figure];
	return (figure != P50 && figure != P99) || row->has_percentiles[side];
}

static void write_records(struct join *join, enum style style, struct buffer *out)
{
	bool is_json = style == STYLE_JSON;
	const char *names[CELL_COUNT], *absent = is_json ? "null" : "";
	buffer_puts(out, is_json ? "" : "table,name");
	for (size_t cell = 0; cell < CELL_COUNT; cell++) {
		names[cell] = cell_name(&join->arena, cell);
		if (!is_json)
			buffer_printf(out, ",%s%s", names[cell], cell == CHANGE_CELL ? "\n" : "");
	}
	vector_for_each(row, &join->rows) {
		buffer_puts(out, is_json ? "{\"table\":" : "");
		escape_string(out, style, (*row)->table);
		buffer_puts(out, is_json ? ",\"name\":" : ",");
		if ((*row)->name)
			escape_string(out, style, (*row)->name);
		else
			buffer_puts(out, absent);
		for (size_t cell = 0; cell < CELL_COUNT; cell++) {
			int64_t value;
			buffer_putc(out, ',');
			if (is_json)
				buffer_printf(out, "\"%s\":", names[cell]);
			if (cell_value(*row, cell, &value))
				buffer_printf(out, "%" PRId64, value);
			else
				buffer_puts(out, absent);
		}
		buffer_puts(out, is_json ? "}\n" : "\n");
	}
}

/* The heading if @row is NULL. */
static const char *word_cell(struct arena *arena, const struct row *row, size_t cell)
{
	static const char *const headings[CELL_COUNT] = {
		"count A", "count B", "total A", "total B", "p50 A",
		"p50 B",   "p99 A",   "p99 B",	 "change",
	};
	int64_t value;
	if (!row || !cell_value(row, cell, &value))
		return row ? "-" : headings[cell];
	if (cell / SIDE_COUNT == COUNT)
		return word_count(arena, (uint64_t)value);
	const char *plus = value && cell == CHANGE_CELL ? "+" : "";
	return arena_printf(arena, "%s%s", value < 0 ? "-" : plus,
			    word_duration(arena, (uint64_t)llabs(value)));
}

/* Widens @widths, of the cells and then of the table, to fit. Only measures if @out is NULL. */
static void put_text_line(const struct row *row, size_t *widths, struct buffer *out)
{
	AUTO(arena) arena = { 0 };
	for (size_t i = 0; i < CELL_COUNT; i++) {
		const char *text = word_cell(&arena, row, (i + CHANGE_CELL) % CELL_COUNT);
		widths[i] = MAX(widths[i], strlen(text));
		if (out)
			buffer_printf(out, "%*s  ", (int)widths[i], text);
	}
	const char *table = row ? word_printable(&arena, row->table) : "table";
	size_t length = character_count(table);
	widths[CELL_COUNT] = MAX(widths[CELL_COUNT], length);
	if (out)
		buffer_printf(out, "%s%*s  %s\n", table, (int)(widths[CELL_COUNT] - length), "",
			      row ? word_printable(&arena, row->name ? row->name : "-") : "name");
}

/* The change comes first, and the name last, where it can be of any length. */
static void write_text(const struct join *join, struct buffer *out)
{
	size_t widths[CELL_COUNT + 1] = { 0 };
	vector_for_each(row, &join->rows)
		put_text_line(*row, widths, NULL);
	put_text_line(NULL, widths, out);
	vector_for_each(row, &join->rows)
		put_text_line(*row, widths, out);
}

static void write_folded(const struct join *join, struct buffer *out)
{
	vector_for_each(row, &join->rows)
		buffer_printf(out, "%s %" PRId64 " %" PRId64 "\n", (*row)->name,
			      (*row)->figures[SIDE_A][SELF], (*row)->figures[SIDE_B][SELF]);
}

static int compare_names(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	int order = strcmp(a->table, b->table);
	return order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static int compare_changes(const void *left, const void *right)
{
	int64_t a = change_of(*(struct row *const *)left);
	int64_t b = change_of(*(struct row *const *)right);
	int order = llabs(a) != llabs(b) ? COMPARE(llabs(b), llabs(a)) : COMPARE(b, a);
	return order ? order : compare_names(left, right);
}

/* Names each median that has grown by more than @limit, and returns whether any has. */
static bool report_growth(struct join *join, uint64_t limit)
{
	size_t judged = 0, failed = 0;
	struct arena *arena = &join->arena;
	vector_for_each(item, &join->rows) {
		const struct row *row = *item;
		const int64_t *a = row->figures[SIDE_A], *b = row->figures[SIDE_B];
		if (MIN(a[COUNT], b[COUNT]) < LEAST_JUDGED_COUNT || !row->has_percentiles[SIDE_A] ||
		    !row->has_percentiles[SIDE_B])
			continue;
		judged++;
		if (((wide_int)b[P50] - a[P50]) * 100 * PARTS_PER_PERCENT <=
		    (wide_int)llabs(a[P50]) * (wide_int)limit)
			continue;
		failed++;
		print_message(row->table,
			      arena_printf(arena, "the median of `%s` has grown from %s to %s",
					   row->name ? row->name : "",
					   word_cell(arena, row, P50 * SIDE_COUNT + SIDE_A),
					   word_cell(arena, row, P50 * SIDE_COUNT + SIDE_B)));
	}
	if (!judged)
		print_message("--fail-over",
			      arena_printf(arena,
					   "no name has %d spans in both runs, so none was judged",
					   LEAST_JUDGED_COUNT));
	return failed;
}

enum status command_diff(const struct options *options)
{
	AUTO(join) spans = { 0 };
	AUTO(join) stacks = { 0 };
	for (int side = 0; side < SIDE_COUNT; side++) {
		struct error *err = read_side(options, side, &spans, &stacks);
		if (err)
			return print_error(err);
	}
	vector_sort(&spans.rows, compare_changes);
	vector_sort(&stacks.rows, compare_names);
	AUTO_BUFFER out = { 0 };
	if (options->format == DIFF_TEXT)
		write_text(&spans, &out);
	else if (options->format == DIFF_FOLDED)
		write_folded(&stacks, &out);
	else
		write_records(&spans, options->format == DIFF_CSV ? STYLE_CSV : STYLE_JSON, &out);
	struct error *err = print_bytes(out.data, out.length);
	if (err)
		return print_error(err);
	return options->has_limit && report_growth(&spans, options->limit) ? STATUS_SLOWER
									   : STATUS_FINE;
}
