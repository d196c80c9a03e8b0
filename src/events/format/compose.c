#include "format/compose.h"

#include <inttypes.h>

struct composer {
	struct template_pool *pool;
	enum style style;
	struct buffer pending; /* the next step's literal */
	VECTOR(struct step) steps;
	const struct load *const *loads; /* by slot, for a plain body */
};

static struct composer begin(struct template_pool *pool, enum style style)
{
	return (struct composer){ .pool = pool, .style = style };
}

static void add_text(struct composer *composer, const char *text)
{
	buffer_puts(&composer->pending, text);
}

static void add_quote(struct composer *composer)
{
	add_text(composer, style_quote(composer->style));
}

/* The result is valid until the next step. */
static struct step *put(struct composer *composer, enum action action,
			const struct field_class *class)
{
	struct literal before = literal_take(&composer->pool->arena, &composer->pending);
	vector_push(&composer->steps, (struct step){ before, action, composer->style });
	/* In place: GCC 14.2 at -O2 loses the extractor of a load that goes through a variable. */
	struct step *step = vector_last(&composer->steps);
	if (class && composer->loads)
		step->field = *composer->loads[class->slot];
	else if (class)
		step->field = (struct load){ .slot = class->slot, .class = class };
	if (action == PUT_DECIMAL)
		step->unshifted_below = load_unshifted_below(&step->field);
	return step;
}

static struct template finish(struct composer *composer)
{
	put(composer, PUT_END, NULL);
	struct template template = { vector_to_arena(&composer->steps, &composer->pool->arena) };
	vector_for_each(step, &composer->steps)
		template.bound += step->before.length + step_bound(step);
	free(composer->steps.items);
	buffer_deinit(&composer->pending);
	return template;
}

static struct template *new_parts(struct composer *composer, size_t count)
{
	return ARENA_NEW(&composer->pool->arena, struct template, count);
}

typedef void compose_fn(struct composer *composer, const struct field_class *class);

static struct template compose_part(const struct composer *outer, compose_fn *compose,
				    const struct field_class *class)
{
	struct composer part = begin(outer->pool, outer->style);
	compose(&part, class);
	return finish(&part);
}

static void put_array(struct composer *composer, const struct field_class *class,
		      compose_fn *compose)
{
	struct template *element = new_parts(composer, 1);
	*element = compose_part(composer, compose, class->element);
	put(composer, PUT_ARRAY, class)->parts = element;
}

static void put_optional(struct composer *composer, const struct field_class *optional,
			 const char *absent, struct template present)
{
	struct template *parts = new_parts(composer, 2);
	struct composer part = begin(composer->pool, composer->style);
	add_text(&part, absent);
	parts[0] = finish(&part);
	parts[1] = present;
	put(composer, PUT_CHOICE, optional)->parts = parts;
}

const struct labels *compose_labels(struct template_pool *pool, const struct field_class *class,
				    enum style style)
{
	if (class->type == FIELD_BIT_MAP)
		return NULL;
	uintptr_t key[] = { (uintptr_t) class->mappings, class->mapping_count, class->is_signed,
			    style };
	void **slot = map_slot(&pool->labels, key, sizeof(key));
	if (!*slot)
		*slot = (void *)labels_compile(&pool->arena, class, style);
	return *slot;
}

static void put_labels(struct composer *composer, const struct field_class *class)
{
	put(composer, PUT_LABELS, class)->labels =
		compose_labels(composer->pool, class, composer->style);
}

/* What every format but text does with a value that has no parts. */
static void compose_scalar(struct composer *composer, const struct field_class *class)
{
	switch (class->type) {
	case FIELD_BOOL:
		put(composer, PUT_BOOL, class);
		break;
	case FIELD_FLOAT:
		put(composer, PUT_FLOAT, class);
		break;
	case FIELD_STRING:
	case FIELD_BLOB:
		add_quote(composer);
		put(composer,
		    class->type == FIELD_BLOB ? PUT_BLOB
		    : class->unit == 1	      ? PUT_STRING
					      : PUT_WIDE_STRING,
		    class);
		add_quote(composer);
		break;
	default:
		put(composer, PUT_DECIMAL, class)->sign = (uint64_t) class->is_signed << 63;
	}
}

/* Text */

static void text_number(struct composer *composer, const struct field_class *class, int base)
{
	if (base == 10) {
		compose_scalar(composer, class);
	} else if (base == 2) {
		add_text(composer, "0b");
		put(composer, PUT_BINARY, class);
	} else {
		unsigned int digit = base == 16 ? 4 : 3;
		unsigned int bits = field_is_fixed(class) ? class->bits : 64;
		add_text(composer, base == 16 ? "0x" : "0");
		put(composer, base == 16 ? PUT_HEX : PUT_OCTAL, class)->mask =
			low_mask(MIN((bits + digit - 1) / digit * digit, 64));
	}
}

static void text_value(struct composer *composer, const struct field_class *class);

static void text_in_braces(struct composer *composer, const struct field_class *class)
{
	add_text(composer, "{ ");
	text_value(composer, class);
	add_text(composer, " }");
}

static void text_structure(struct composer *composer, const struct field_class *class)
{
	const char *separator = " ";
	add_text(composer, "{");
	for (size_t i = 0; i < class->member_count; i++) {
		if (!field_is_shown_in_text(class->members[i].class))
			continue;
		add_text(composer, separator);
		buffer_put_printable(&composer->pending, class->members[i].name);
		add_text(composer, " = ");
		text_value(composer, class->members[i].class);
		separator = ", ";
	}
	add_text(composer, " }");
}

static void text_integer(struct composer *composer, const struct field_class *class)
{
	if (!class->mapping_count) {
		text_number(composer, class, class->base);
		return;
	}
	add_text(composer, "( ");
	put_labels(composer, class);
	add_text(composer, " : container = ");
	text_number(composer, class, class->base);
	add_text(composer, " )");
}

static void text_value(struct composer *composer, const struct field_class *class)
{
	struct template *parts;
	switch (class->type) {
	case FIELD_BIT_ARRAY:
	case FIELD_BIT_MAP:
		text_number(composer, class, 16);
		if (field_has_labels(class))
			put_labels(composer, class);
		break;
	case FIELD_INTEGER:
	case FIELD_VARINT:
		text_integer(composer, class);
		break;
	case FIELD_BLOB:
		add_text(composer, "{");
		put(composer, PUT_BLOB, class);
		add_text(composer, " }");
		break;
	case FIELD_STRUCT:
		text_structure(composer, class);
		break;
	case FIELD_ARRAY:
		add_text(composer, "[");
		put_array(composer, class, text_value);
		add_text(composer, " ]");
		break;
	case FIELD_OPTIONAL:
		put_optional(composer, class, "<none>",
			     compose_part(composer, text_in_braces, class->element));
		break;
	case FIELD_VARIANT:
		parts = new_parts(composer, class->member_count);
		for (size_t i = 0; i < class->member_count; i++)
			parts[i] = compose_part(composer, text_in_braces, class->members[i].class);
		put(composer, PUT_CHOICE, class)->parts = parts;
		break;
	default:
		compose_scalar(composer, class);
	}
}

static bool shows_members(const struct field_class *structure)
{
	for (size_t i = 0; structure && i < structure->member_count; i++) {
		if (field_is_shown_in_text(structure->members[i].class))
			return true;
	}
	return false;
}

static void text_head(struct buffer *out, const struct line_source *source)
{
	static const char *const names[] = { "hostname", "procname" };
	const char *separator = "";
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *text = trace_class_environment_text(source->trace, names[i]);
		if (text) {
			buffer_puts(out, separator);
			buffer_put_printable(out, text);
			separator = ":";
		}
	}
	const struct environment_entry *vpid = trace_class_environment(source->trace, "vpid");
	if (vpid && !vpid->text) {
		buffer_printf(out, "%s(%" PRId64 ")", separator, (int64_t)vpid->integer);
		separator = ":";
	}
	buffer_puts(out, *separator ? " " : "");
	buffer_put_printable(out, event_class_name(source->event));
	buffer_puts(out, ": ");
}

static void text_body(struct composer *composer, const struct event_class *event)
{
	struct scopes scopes = event_class_scopes(event);
	bool follows = shows_members(event->stream->packet_context);
	for (enum scope i = SCOPE_BODY_FIRST; i < SCOPE_COUNT; i++) {
		if (scopes.of[i]) {
			add_text(composer, follows ? ", " : "");
			text_structure(composer, scopes.of[i]);
			follows = true;
		}
	}
}

/* JSON */

static void json_value(struct composer *composer, const struct field_class *class);

static void json_labels(struct composer *composer, const struct field_class *class)
{
	if (class->type == FIELD_OPTIONAL)
		put_optional(composer, class, "null",
			     compose_part(composer, json_labels, class->element));
	else
		put_labels(composer, class);
}

static void json_object(struct composer *composer, const struct key *keys, size_t count)
{
	add_text(composer, "{");
	for (size_t i = 0; i < count; i++) {
		add_text(composer, i ? "," : "");
		escape_string(&composer->pending, composer->style, keys[i].name);
		add_text(composer, ":");
		json_value(composer, keys[i].class);
		if (keys[i].label_name) {
			add_text(composer, ",");
			escape_string(&composer->pending, composer->style, keys[i].label_name);
			add_text(composer, ":");
			json_labels(composer, keys[i].class);
		}
	}
	add_text(composer, "}");
}

static void json_structures(struct composer *composer, const struct field_class *const *structures,
			    size_t count, const char *quote)
{
	AUTO(arena) names = { 0 };
	AUTO(keys) keys = keys_of(&names, structures, count);
	add_text(composer, keys.list.count ? quote : "");
	json_object(composer, keys.list.items, keys.list.count);
	add_text(composer, keys.list.count ? quote : "");
}

static void json_variant(struct composer *composer, const struct field_class *class)
{
	AUTO(arena) names = { 0 };
	struct template *parts = new_parts(composer, class->member_count);
	for (size_t i = 0; i < class->member_count; i++) {
		struct key key = key_of_option(&names, class, i);
		struct composer part = begin(composer->pool, composer->style);
		json_object(&part, &key, 1);
		parts[i] = finish(&part);
	}
	put(composer, PUT_CHOICE, class)->parts = parts;
}

static void json_value(struct composer *composer, const struct field_class *class)
{
	switch (class->type) {
	case FIELD_STRUCT:
		json_structures(composer, &class, 1, "");
		break;
	case FIELD_ARRAY:
		add_text(composer, "[");
		put_array(composer, class, json_value);
		add_text(composer, "]");
		break;
	case FIELD_OPTIONAL:
		put_optional(composer, class, "null",
			     compose_part(composer, json_value, class->element));
		break;
	case FIELD_VARIANT:
		json_variant(composer, class);
		break;
	default:
		compose_scalar(composer, class);
	}
}

/* One of an event's three objects, as a member of a JSON line or as a cell. */
static void json_section(struct composer *composer, enum layout layout, const char *name,
			 const struct field_class *const *structures, size_t count)
{
	if (layout == LAYOUT_JSONL)
		buffer_printf(&composer->pending, ",\"%s\":", name);
	else
		buffer_putc(&composer->pending, layout_separator(layout));
	composer->style = layout == LAYOUT_MIXED_CSV ? STYLE_JSON_IN_CSV : STYLE_JSON;
	json_structures(composer, structures, count, layout == LAYOUT_MIXED_CSV ? "\"" : "");
}

/* Tables */

static void table_value(struct composer *composer, const struct field_class *class)
{
	if (class->type != FIELD_ARRAY && class->type != FIELD_VARIANT) {
		compose_scalar(composer, class);
		return;
	}
	enum style style = composer->style;
	add_text(composer, style == STYLE_CSV ? "\"" : "");
	composer->style = style == STYLE_CSV ? STYLE_JSON_IN_CSV : STYLE_JSON;
	json_value(composer, class);
	composer->style = style;
	add_text(composer, style == STYLE_CSV ? "\"" : "");
}

static void table_cell(struct composer *composer, const struct cell *cell)
{
	compose_fn *compose = cell->is_label ? put_labels : table_value;
	if (cell->guard)
		put_optional(composer, cell->guard, "",
			     compose_part(composer, compose, cell->class));
	else
		compose(composer, cell->class);
}

static void table_row(struct composer *composer, const struct line_source *source,
		      enum layout layout, bool packet)
{
	const struct cells *cells = source->cells;
	const struct columns *columns = source->columns;
	size_t count = columns ? columns->count : cells->count;
	AUTO_POINTER(const struct cell *) placed = xcalloc(count, sizeof(const struct cell *));
	for (size_t i = 0; i < cells->count; i++)
		placed[columns ? cells->items[i].column : i] = &cells->items[i];
	for (size_t i = 0; i < count; i++) {
		enum section section =
			columns ? columns->items[i].section : cells->items[i].section;
		if ((section == SECTION_PACKET) != packet)
			continue;
		if (columns)
			buffer_putc(&composer->pending, layout_separator(layout));
		if (placed[i])
			table_cell(composer, placed[i]);
	}
}

/* Lines */

enum style layout_style(enum layout layout)
{
	if (layout_has_header(layout))
		return layout_is_tsv(layout) ? STYLE_TSV : STYLE_CSV;
	return layout == LAYOUT_TXT ? STYLE_TEXT : STYLE_JSON;
}

struct literal compose_head(struct template_pool *pool, const struct line_source *source,
			    enum layout layout)
{
	AUTO_BUFFER head = { 0 };
	if (layout == LAYOUT_TXT) {
		text_head(&head, source);
		return literal_take(&pool->arena, &head);
	}
	if (layout == LAYOUT_JSONL)
		buffer_puts(&head, ",\"event\":");
	else
		buffer_putc(&head, layout_separator(layout));
	escape_string(&head, layout_style(layout), event_class_name(source->event));
	return literal_take(&pool->arena, &head);
}

size_t compose_text_head_length(const struct line_source *source)
{
	AUTO_BUFFER head = { 0 };
	text_head(&head, source);
	return head.length;
}

struct template compose_packet(struct template_pool *pool, const struct line_source *source,
			       enum layout layout)
{
	struct composer composer = begin(pool, layout_style(layout));
	const struct field_class *context = source->event->stream->packet_context;
	if (layout_is_table(layout))
		table_row(&composer, source, layout, true);
	else if (layout != LAYOUT_TXT)
		json_section(&composer, layout, "packet", &context, 1);
	else if (shows_members(context))
		text_structure(&composer, context);
	return finish(&composer);
}

/* NULL unless the body is plain. The caller frees it. */
static const struct load **loads_by_slot(const struct line_source *source)
{
	if (!source->plain)
		return NULL;
	const struct load **loads = xcalloc(source->event->slot_count, sizeof(const struct load *));
	for (const struct load *load = source->plain->loads; load < source->plain->end; load++)
		loads[load->slot] = load;
	return loads;
}

struct template compose_body(struct template_pool *pool, const struct line_source *source,
			     enum layout layout)
{
	struct composer composer = begin(pool, layout_style(layout));
	const struct event_class *event = source->event;
	AUTO_POINTER(const struct load *) loads = loads_by_slot(source);
	composer.loads = loads;
	if (layout == LAYOUT_TXT) {
		text_body(&composer, event);
	} else if (layout_is_table(layout)) {
		table_row(&composer, source, layout, false);
	} else {
		struct scopes scopes = event_class_scopes(event);
		json_section(&composer, layout, "context", &scopes.of[SCOPE_BODY_FIRST],
			     SCOPE_PAYLOAD - SCOPE_BODY_FIRST);
		json_section(&composer, layout, "payload", &scopes.of[SCOPE_PAYLOAD], 1);
	}
	add_text(&composer, layout == LAYOUT_JSONL ? "}\n" : "\n");
	return finish(&composer);
}

struct template compose_payload(struct template_pool *pool, const struct line_source *source)
{
	struct composer composer = begin(pool, STYLE_JSON);
	AUTO_POINTER(const struct load *) loads = loads_by_slot(source);
	composer.loads = loads;
	const struct field_class *payload = source->event->payload;
	json_structures(&composer, &payload, 1, "");
	return finish(&composer);
}

struct template compose_cell(struct template_pool *pool, const struct cell *cell)
{
	struct composer composer = begin(pool, STYLE_TSV);
	table_cell(&composer, cell);
	return finish(&composer);
}
