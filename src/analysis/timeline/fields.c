#include "timeline/fields.h"

#include "analyses/pair_table.h"
#include "base/cpu.h"
#include "format/number.h"

#define ARGUMENT_ROOM (PROTO_TEXT_ROOM + 2 * PROTO_NUMBER_ROOM)

struct column_style {
	uint32_t name; /* an iid; 0 for a column that the class lacks */
	bool is_hex, is_signed, is_text;
	struct load load;
};

struct class_fields {
	const struct table_reader *reader;
	size_t first_column, count;
	/* All are integers and strings that their loads find in a plain body, as is usual. */
	bool is_direct;
	struct column_style styles[];
};

void fields_init(struct fields *fields, struct engine *engine, struct sequence *sequence)
{
	size_t count = engine->meanings->class_count * SIDE_COUNT;
	*fields =
		(struct fields){ engine, sequence, xcalloc(count, sizeof(struct class_fields *)) };
}

void fields_deinit(struct fields *fields)
{
	free(fields->classes);
	arena_deinit(&fields->arena);
	buffer_deinit(&fields->scratch);
	buffer_deinit(&fields->list_text);
}

/* False if it takes a table reader to read @cell. */
static bool find_load(const struct field_run *plain, const struct cell *cell, struct load *ret)
{
	const struct field_class *class = cell->class;
	if (!plain || cell->is_label ||
	    !(class->type == FIELD_INTEGER || (class->type == FIELD_STRING && class->unit == 1)))
		return false;
	for (const struct load *load = plain->loads; load != plain->end; load++) {
		if (load->slot == class->slot) {
			*ret = *load;
			return true;
		}
	}
	return false;
}

static NOINLINE struct class_fields *describe_class(struct fields *fields, uint32_t index,
						    enum span_side side)
{
	struct catalog *catalog = fields->engine->meanings->catalog;
	struct catalog_class *class = &catalog->classes[index];
	const struct columns *columns = catalog_columns(catalog, class->table);
	size_t first = pair_first_column(columns, side);
	size_t count = MIN(columns->count - first, MOST_ANNOTATIONS);
	struct class_fields *own =
		arena_alloc(&fields->arena, sizeof(*own) + count * sizeof(*own->styles));
	*own = (struct class_fields){ engine_reader(fields->engine, index), first, count, true };
	const struct field_run *plain = table_reader_plain_run(own->reader, index);
	const struct cells *cells = catalog_cells(catalog, class);
	for (const struct cell *cell = cells->items; cell != cells->items + cells->count; cell++) {
		if (cell->column - first >= count)
			continue;
		const char *name = columns->items[cell->column].name;
		if (side == SIDE_END)
			name = arena_printf(&fields->arena, "end_%s", name);
		struct column_style *style = &own->styles[cell->column - first];
		*style = (struct column_style){
			sequence_intern(fields->sequence, INTERNED_ANNOTATION_NAME, text_of(name)),
			cell->class->base == 16, cell->class->is_signed,
			cell->class->type == FIELD_STRING
		};
		own->is_direct &= find_load(plain, cell, &style->load);
	}
	own->is_direct &= cells->count == columns->count;
	return own;
}

/* As in jsonl. Each element gives at least a byte of text, so most of a long one is not needed. */
static struct text render_start(struct buffer *text, struct datum value)
{
	size_t end = MIN(value.size, PROTO_MOST_TEXT);
	if (value.type == DATUM_LIST) {
		end = 0;
		for (size_t i = 0; i < PROTO_MOST_TEXT && end < value.size; i++)
			datum_list_next(&value, &end);
	}
	value.size = (uint32_t)end;
	text->length = 0;
	datum_render(text, value.type == DATUM_LIST ? STYLE_JSON : STYLE_TSV, &value);
	return (struct text){ text->data, text->length };
}

/* The viewer would show it as negative. */
static char *put_past_int64(char *at, uint64_t value, bool is_hex)
{
	char *text = proto_open(at, ANNOTATION_STRING);
	return proto_close(text,
			   is_hex ? put_hex(stpcpy(text, "0x"), value) : put_unsigned(text, value));
}

static ALWAYS_INLINE char *put_integer(char *at, uint64_t value, bool is_signed, bool is_hex)
{
	bool has_top_bit = value >> 63;
	if (unlikely(has_top_bit & !is_signed))
		return put_past_int64(at, value, is_hex);
	*at = (char)(((is_hex & !has_top_bit) ? ANNOTATION_POINTER : ANNOTATION_INT) << 3);
	return proto_any_varint(at + 1, value);
}

static char *put_datum(struct fields *fields, char *at, const struct datum *value, bool is_hex)
{
	switch (value->type) {
	case DATUM_SIGNED:
	case DATUM_UNSIGNED:
		return put_integer(at, value->number, value->type == DATUM_SIGNED, is_hex);
	case DATUM_BOOL:
		return proto_number(at, ANNOTATION_BOOL, value->number);
	case DATUM_FLOAT:
		return proto_double(at, ANNOTATION_DOUBLE, float_value(value->number, value->bits));
	case DATUM_LIST:
	case DATUM_BINARY:
		return proto_text(at, ANNOTATION_STRING, render_start(&fields->list_text, *value));
	default:
		return proto_text(at, ANNOTATION_STRING,
				  (struct text){ (const char *)value->bytes, value->size });
	}
}

static NOINLINE char *put_datums(struct fields *fields, char *at, const struct class_fields *own,
				 struct event *event)
{
	table_reader_read(own->reader, event, own->first_column, own->first_column + own->count,
			  &fields->scratch, fields->values);
	for (size_t i = 0; i < own->count; i++) {
		if (fields->values[i].type == DATUM_ABSENT)
			continue;
		char *start = annotation_open(&at, own->styles[i].name);
		at = proto_close(start,
				 put_datum(fields, at, &fields->values[i], own->styles[i].is_hex));
	}
	return at;
}

static ALWAYS_INLINE char *put_direct(char *at, const struct column_style *style,
				      const uint8_t *bytes)
{
	char *start = annotation_open(&at, style->name);
	if (!style->is_text)
		return proto_close(start, put_integer(at, load_number(&style->load, bytes),
						      style->is_signed, style->is_hex));
	struct value slice = load_slice(&style->load, bytes);
	const char *text = (const char *)value_bytes(&slice);
	return proto_close(start, proto_text(at, ANNOTATION_STRING,
					     (struct text){ text, strnlen(text, slice.size) }));
}

static ALWAYS_INLINE void put_event_inline(struct fields *fields, const struct track_event *shown,
					   struct event *event)
{
	enum span_side side = shown->type == SLICE_END ? SIDE_END : SIDE_BEGIN;
	struct class_fields **slot = &fields->classes[(size_t)event->class * SIDE_COUNT + side];
	if (unlikely(!*slot))
		*slot = describe_class(fields, event->class, side);
	const struct class_fields *own = *slot;
	const uint8_t *bytes = event->bytes;
	size_t count = own->count;
	struct packet_frame frame;
	char *at = sequence_open(&frame, fields->sequence, shown, count * ARGUMENT_ROOM);
	if (bytes && own->is_direct) {
		for (size_t i = 0; i < count; i++)
			at = put_direct(at, &own->styles[i], bytes);
	} else {
		at = put_datums(fields, at, own, event);
	}
	sequence_close(&frame, fields->sequence, shown, at);
}

FOR_EACH_CPU_VOID(put_event,
		  (struct fields * fields, const struct track_event *shown, struct event *event),
		  (fields, shown, event))

void fields_put(struct fields *fields, const struct track_event *shown, struct event *event)
{
	put_event(fields, shown, event);
}
