#include "select/filter.h"

#include "base/utf8.h"
#include "format/stamp.h"
#include "select/mistakes.h"

enum subject {
	SUBJECT_TIME,
	SUBJECT_RELATIVE,
	SUBJECT_STREAM,
	SUBJECT_EVENT,
	SUBJECT_INTEGER,
	SUBJECT_BOOLEAN,
	SUBJECT_FLOAT,
	SUBJECT_STRING,
	SUBJECT_WIDE_STRING,
	SUBJECT_LABELS,
	SUBJECT_CELL, /* compared as the text of its cell */
};

/* One predicate on one class. */
struct check {
	const struct predicate *predicate;
	enum subject subject;
	const struct cell *cell; /* NULL for a fixed column */
	const struct template *text; /* SUBJECT_CELL */
};

struct filter {
	struct predicate *predicates;
	size_t predicate_count;
	enum subject *subjects; /* by predicate; SUBJECT_CELL for all that test values */
	bool tests_times, tests_values;
	struct event_test *event_test; /* or NULL */
	uint64_t key;
	bool *candidates;
	/* By class, then by predicate. A check that always passes has no predicate. */
	struct check *checks;
};

static bool cell_passes(const struct check *check, const struct value *slots,
			struct buffer *scratch)
{
	const struct cell *cell = check->cell;
	const struct field_class *class = cell->class;
	const struct value *value = &slots[class->slot];
	if (cell->guard && !slots[cell->guard->slot].number)
		return false;
	scratch->length = 0;
	switch (check->subject) {
	case SUBJECT_INTEGER:
		return predicate_passes_integer(check->predicate,
						widen(value->number, class->is_signed), false);
	case SUBJECT_BOOLEAN:
		return predicate_passes_integer(check->predicate, value->number != 0, true);
	case SUBJECT_FLOAT:
		return predicate_passes_float(check->predicate, value->number, class->bits);
	case SUBJECT_STRING:
		return predicate_passes_string(check->predicate, (const char *)value_bytes(value),
					       value->size, scratch);
	case SUBJECT_WIDE_STRING:
		utf8_put_wide(scratch, value_bytes(value), value->size, class->unit,
			      class->big_endian);
		break;
	case SUBJECT_LABELS:
		if (!labels_join(scratch, class, value->number))
			return false;
		break;
	default:
		template_render(check->text, slots, slots, scratch);
	}
	return predicate_passes_text(check->predicate, buffer_string(scratch), scratch->length);
}

static bool check_passes(const struct check *check, struct filter_state *state, struct event *event)
{
	if (check->cell)
		return cell_passes(check,
				   check->cell->section == SECTION_PACKET ? event->packet_slots
									  : event_slots(event),
				   &state->scratch);
	int64_t origin = check->subject == SUBJECT_RELATIVE ? state->origin : 0;
	return event->time != TIME_NONE &&
	       predicate_passes_integer(check->predicate, (wide_int)event->time - origin, false);
}

bool filter_accepts(void *arg, struct event *event)
{
	struct filter_state *state = arg;
	const struct filter *filter = state->filter;
	const struct check *checks = &filter->checks[event->class * filter->predicate_count];
	for (size_t i = 0; i < filter->predicate_count; i++) {
		if (checks[i].predicate && !check_passes(&checks[i], state, event))
			return false;
	}
	const struct event_test *test = filter->event_test;
	return !test ||
	       test->ops->accepts(test, event,
				  &(struct merge_pos){ state->resume->key, state->stream->rank,
						       state->resume->at });
}

bool filter_accepts_stream(const struct filter *filter, const struct stream *stream)
{
	for (size_t i = 0; i < filter->predicate_count; i++) {
		if (filter->subjects[i] == SUBJECT_STREAM &&
		    !predicate_passes_text(&filter->predicates[i], stream->name,
					   strlen(stream->name)))
			return false;
	}
	return true;
}

static bool is_time(enum subject subject)
{
	return subject == SUBJECT_TIME || subject == SUBJECT_RELATIVE;
}

enum overlap filter_overlap_times(const struct filter *filter, int64_t origin, int64_t first,
				  int64_t last)
{
	enum overlap overlap = OVERLAP_ALL;
	for (size_t i = 0; i < filter->predicate_count; i++) {
		const struct predicate *predicate = &filter->predicates[i];
		if (!is_time(filter->subjects[i]))
			continue;
		wide_int zero = filter->subjects[i] == SUBJECT_RELATIVE ? origin : 0;
		if (last == TIME_NONE)
			return OVERLAP_NONE;
		if (first == TIME_NONE ||
		    !predicate_is_constant(predicate, first - zero, last - zero))
			overlap = OVERLAP_SOME;
		else if (!predicate_passes_integer(predicate, first - zero, false))
			return OVERLAP_NONE;
	}
	return overlap;
}

uint64_t filter_class_key(const struct filter *filter, size_t class)
{
	uint64_t key = filter->candidates[class];
	const struct check *checks = &filter->checks[class * filter->predicate_count];
	for (size_t i = 0; i < filter->predicate_count && filter->candidates[class]; i++) {
		const struct cell *cell = checks[i].cell;
		if (!cell)
			continue;
		/* Which field has a column's name may depend on the other classes of its table. */
		const uint64_t field[] = { cell->section, cell->class->slot, checks[i].subject };
		key += hash_bytes(checks[i].predicate->key, field, sizeof(field));
	}
	return key;
}

static enum subject subject_of_column(const char *name)
{
	static const enum subject fixed[] = { [COLUMN_TIME] = SUBJECT_TIME,
					      [COLUMN_RELATIVE] = SUBJECT_RELATIVE,
					      [COLUMN_STREAM] = SUBJECT_STREAM,
					      [COLUMN_EVENT] = SUBJECT_EVENT };
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (streq(name, fixed_column_names[i]))
			return fixed[i];
	}
	return SUBJECT_CELL;
}

static enum subject subject_of(const struct cell *cell)
{
	if (cell->is_label)
		return SUBJECT_LABELS;
	switch (cell->class->type) {
	case FIELD_BOOL:
		return SUBJECT_BOOLEAN;
	case FIELD_FLOAT:
		return SUBJECT_FLOAT;
	case FIELD_STRING:
		return cell->class->unit == 1 ? SUBJECT_STRING : SUBJECT_WIDE_STRING;
	case FIELD_BLOB:
	case FIELD_ARRAY:
	case FIELD_VARIANT:
		return SUBJECT_CELL;
	default:
		return SUBJECT_INTEGER;
	}
}

/* Returns false if the class lacks the predicate's column. */
static bool bind_check(struct line_formats *formats, struct catalog_class *catalog_class,
		       struct check *check)
{
	if (check->subject != SUBJECT_CELL)
		return true;
	const char *name = check->predicate->column;
	const struct columns *columns = catalog_columns(formats->catalog, catalog_class->table);
	const struct cells *cells = catalog_cells(formats->catalog, catalog_class);
	for (const struct cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
		if (streq(columns->items[cell->column].name, name)) {
			check->cell = cell;
			check->subject = subject_of(cell);
			if (check->subject == SUBJECT_CELL)
				check->text = line_formats_cell(formats, cell);
			return true;
		}
	}
	return false;
}

static enum value_kind kind_of(enum subject subject)
{
	bool number = is_time(subject) || subject == SUBJECT_INTEGER || subject == SUBJECT_FLOAT;
	return number ? VALUE_NUMBER : subject == SUBJECT_BOOLEAN ? VALUE_BOOLEAN : VALUE_TEXT;
}

static struct error *bind_predicate(struct filter *filter, struct line_formats *formats,
				    size_t index)
{
	const struct predicate *predicate = &filter->predicates[index];
	enum subject subject = filter->subjects[index] = subject_of_column(predicate->column);
	filter->tests_times |= is_time(subject);
	filter->tests_values |= subject == SUBJECT_CELL;
	bool on_name = subject == SUBJECT_EVENT;
	bool found = on_name, suits = on_name;
	for (size_t class_index = 0; class_index < formats->catalog->class_count; class_index++) {
		struct catalog_class *catalog_class = &formats->catalog->classes[class_index];
		struct check check = { predicate, subject };
		if (on_name) {
			const char *name = event_class_name(catalog_class->event);
			filter->candidates[class_index] &=
				predicate_passes_text(predicate, name, strlen(name));
		} else if (bind_check(formats, catalog_class, &check)) {
			if (subject != SUBJECT_STREAM)
				filter->checks[class_index * filter->predicate_count + index] =
					check;
			found = true;
			suits |= predicate_suits(predicate, kind_of(check.subject));
		} else {
			filter->candidates[class_index] = false;
		}
	}
	if (!found)
		return no_such_column(formats->catalog, predicate);
	return suits ? NULL : unsuited_value(formats->catalog, predicate);
}

struct error *filter_create(struct line_formats *formats, const char *const *tests, size_t count,
			    struct filter **ret)
{
	struct filter *filter = xcalloc(1, sizeof(*filter));
	filter->predicate_count = count;
	filter->key = tests_key(tests, count);
	filter->predicates = xcalloc(count, sizeof(*filter->predicates));
	filter->subjects = xcalloc(count, sizeof(*filter->subjects));
	filter->checks = xcalloc(formats->catalog->class_count * count, sizeof(*filter->checks));
	filter->candidates =
		memset(xmalloc(formats->catalog->class_count), true, formats->catalog->class_count);
	for (size_t i = 0; i < count; i++) {
		struct error *err = predicate_parse(&filter->predicates[i], tests[i]);
		if (err || (err = bind_predicate(filter, formats, i))) {
			filter_destroy(filter);
			return err;
		}
	}
	*ret = filter;
	return NULL;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < filter->predicate_count; i++)
		predicate_deinit(&filter->predicates[i]);
	event_test_put(filter->event_test);
	free(filter->predicates);
	free(filter->subjects);
	free(filter->checks);
	free(filter->candidates);
	free(filter);
}

const bool *filter_candidates(const struct filter *filter)
{
	return filter->candidates;
}

bool filter_tests_times(const struct filter *filter)
{
	return filter->tests_times;
}

bool filter_tests_values(const struct filter *filter)
{
	return filter->tests_values || filter->event_test;
}

uint64_t filter_key(const struct filter *filter)
{
	return filter->event_test ? hash_u64(filter->key, filter->event_test->answer_key)
				  : filter->key;
}

void filter_set_event_test(struct filter *filter, struct event_test *test)
{
	filter->event_test = event_test_get(test);
}

struct event_test *filter_event_test(const struct filter *filter)
{
	return filter ? filter->event_test : NULL;
}
