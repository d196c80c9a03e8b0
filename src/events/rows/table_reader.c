#include "rows/table_reader.h"

#include "base/utf8.h"

/* How a cell becomes a datum. Those before READ_LABELS need no scratch. */
enum conversion {
	READ_NUMBER,
	READ_BOOL,
	READ_STRING,
	READ_BLOB,
	READ_LABELS,
	READ_WIDE_STRING,
	READ_LIST,
	READ_JSON,
};

struct cell_reader {
	/* In a plain body, the common values are taken straight from its bytes by @load. */
	enum { DIRECT_NONE, DIRECT_NUMBER, DIRECT_STRING } direct;
	struct load load;
	enum conversion conversion;
	uint32_t slot, column;
	bool in_packet;
	struct datum blank; /* all but its number, bytes and size */
	const struct field_class *class, *guard;
	union {
		const struct labels *labels; /* in STYLE_JSON; NULL for a bit map */
		const struct template *json;
	};
};

struct class_reader {
	uint32_t class; /* in the catalog */
	struct cell_reader *cells; /* by column; some columns may have none */
	size_t count;
	/* For table_reader_read_varying(). */
	struct cell_reader *varying;
	size_t varying_count;
	struct template payload;
	const struct field_run *plain; /* its body, if that is one plain run */
};

struct table_reader {
	struct template_pool pool; /* its arena holds the rest too */
	struct row_column *columns;
	size_t column_count;
	VECTOR(struct class_reader) classes; /* by class; only originals */
	const struct catalog_class *catalog_classes;
};

/* Types */

static enum row_type scalar_type(const struct field_class *class)
{
	switch (class->type) {
	case FIELD_BOOL:
		return ROW_BOOL;
	case FIELD_FLOAT:
		return class->bits == 64 ? ROW_DOUBLE : ROW_FLOAT;
	case FIELD_STRING:
		return ROW_TEXT;
	case FIELD_BLOB:
		return ROW_BINARY;
	case FIELD_VARINT:
		return class->is_signed ? ROW_INT64 : ROW_UINT64;
	default:
		if (!field_is_fixed(class))
			return ROW_JSON;
		unsigned int with_sign = class->bits + !class->is_signed;
		return with_sign <= 32 ? ROW_INT32 : with_sign <= 64 ? ROW_INT64 : ROW_UINT64;
	}
}

static bool is_list(const struct field_class *class)
{
	return class->type == FIELD_ARRAY && scalar_type(class->element) <= ROW_TEXT;
}

static bool is_unlabelled(struct literal json)
{
	return json.text && json.text[0] != '"';
}

static bool labels_cover(const struct labels *labels, const struct field_class *class)
{
	uint64_t mask = low_mask(field_is_fixed(class) ? class->bits : 64);
	uint64_t least = class->is_signed ? ~(mask >> 1) : 0, most = least + mask;
	const struct label_range *last = labels_find(labels, most);
	for (const struct label_range *range = labels_find(labels, least); range <= last; range++) {
		if (is_unlabelled(range->text))
			return false;
	}
	return true;
}

static struct row_column column_of(const struct cell_reader *cell)
{
	if (cell->conversion == READ_LABELS)
		return (struct row_column){ .type = ROW_TEXT,
					    .required = !cell->guard && cell->labels &&
							labels_cover(cell->labels, cell->class) };
	bool list = cell->conversion == READ_LIST;
	return (struct row_column){ .type = scalar_type(list ? cell->class->element : cell->class),
				    .required = !cell->guard,
				    .list = list };
}

/* Widens @column so that it also holds the values of @other. */
static void unite(struct row_column *column, const struct row_column *other)
{
	enum row_type low = MIN(column->type, other->type), high = MAX(column->type, other->type);
	bool integers = low >= ROW_INT32 && high <= ROW_DECIMAL;
	bool floats = low >= ROW_FLOAT && high <= ROW_DOUBLE;
	column->required &= other->required;
	if (column->list == other->list && (low == high || integers || floats)) {
		column->type = low != high && high == ROW_UINT64 ? ROW_DECIMAL : high;
	} else {
		column->type = ROW_TEXT;
		column->list = false;
	}
}

/* Compiling */

static struct cell_reader compile_scalar(const struct field_class *class)
{
	struct cell_reader cell = { .slot = class->slot, .class = class };
	if (class->type == FIELD_STRING) {
		cell.conversion = class->unit == 1 ? READ_STRING : READ_WIDE_STRING;
		cell.blank.type = DATUM_TEXT;
	} else if (class->type == FIELD_BLOB) {
		cell.conversion = READ_BLOB;
		cell.blank.type = DATUM_BINARY;
	} else if (class->type == FIELD_BOOL) {
		cell.conversion = READ_BOOL;
		cell.blank.type = DATUM_BOOL;
	} else if (class->type == FIELD_FLOAT) {
		cell.blank = (struct datum){ .type = DATUM_FLOAT, .bits = class->bits };
	} else {
		cell.blank.type = class->is_signed ? DATUM_SIGNED : DATUM_UNSIGNED;
	}
	return cell;
}

static struct cell_reader compile_cell(struct template_pool *pool, const struct cell *cell)
{
	const struct field_class *class = cell->class;
	struct cell_reader reader = compile_scalar(class);
	if (cell->is_label) {
		reader.conversion = READ_LABELS;
		reader.blank.type = DATUM_TEXT;
		reader.labels = compose_labels(pool, class, STYLE_JSON);
	} else if (is_list(class)) {
		struct datum element = compile_scalar(class->element).blank;
		reader.conversion = READ_LIST;
		reader.blank = (struct datum){ .type = DATUM_LIST,
					       .element_type = element.type,
					       .bits = element.bits };
	} else if (scalar_type(class) == ROW_JSON) {
		struct template json = compose_cell(pool, cell);
		reader.conversion = READ_JSON;
		reader.blank.type = DATUM_JSON;
		reader.json = arena_memdup(&pool->arena, &json, sizeof(json));
	}
	reader.column = (uint32_t)cell->column;
	reader.in_packet = cell->section == SECTION_PACKET;
	reader.guard = cell->guard;
	return reader;
}

static int compare_cells(const void *a, const void *b)
{
	return COMPARE(((const struct cell_reader *)a)->column,
		       ((const struct cell_reader *)b)->column);
}

static int compare_classes(const void *a, const void *b)
{
	return COMPARE(((const struct class_reader *)a)->class,
		       ((const struct class_reader *)b)->class);
}

static void make_direct(struct class_reader *reader, const struct event_class *event,
			const struct field_run *plain)
{
	AUTO_POINTER(const struct load *) by_slot = xcalloc(event->slot_count, sizeof(void *));
	for (const struct load *load = plain->loads; load < plain->end; load++)
		by_slot[load->slot] = load;
	for (struct cell_reader *cell = reader->cells; cell < reader->cells + reader->count;
	     cell++) {
		bool number = cell->conversion == READ_NUMBER;
		if (cell->in_packet || !(number || cell->conversion == READ_STRING))
			continue;
		cell->direct = number ? DIRECT_NUMBER : DIRECT_STRING;
		cell->load = *by_slot[cell->slot];
	}
}

static struct class_reader compile_class(struct template_pool *pool, struct catalog *catalog,
					 struct catalog_class *class)
{
	const struct cells *cells = catalog_cells(catalog, class);
	struct program body = program_compile_body(&pool->arena, class->event);
	const struct op *plain = program_plain_run(&body);
	struct line_source source = { .event = class->event, .plain = plain ? &plain->run : NULL };
	struct class_reader reader = {
		.class = (uint32_t)(class - catalog->classes),
		.cells = ARENA_NEW(&pool->arena, struct cell_reader, cells->count),
		.count = cells->count,
		.payload = compose_payload(pool, &source),
		.plain = source.plain,
	};
	for (size_t i = 0; i < cells->count; i++)
		reader.cells[i] = compile_cell(pool, &cells->items[i]);
	sort(reader.cells, reader.count, sizeof(*reader.cells), compare_cells);
	if (plain)
		make_direct(&reader, class->event, &plain->run);
	return reader;
}

static void settle_columns(struct table_reader *reader, const struct columns *names)
{
	reader->column_count = names->count;
	reader->columns = ARENA_NEW(&reader->pool.arena, struct row_column, names->count);
	AUTO_POINTER(size_t) uses = xcalloc(names->count, sizeof(*uses));
	vector_for_each(class, &reader->classes) {
		for (size_t i = 0; i < class->count; i++) {
			size_t index = class->cells[i].column;
			struct row_column own = column_of(&class->cells[i]);
			if (uses[index]++)
				unite(&reader->columns[index], &own);
			else
				reader->columns[index] = own;
		}
	}
	for (size_t i = 0; i < names->count; i++) {
		reader->columns[i].name = names->items[i].name;
		reader->columns[i].required &= uses[i] == reader->classes.count;
	}
}

static void find_varying(struct table_reader *reader, struct class_reader *class)
{
	AUTO_VECTOR(struct cell_reader) varying = { 0 };
	for (size_t i = 0; i < class->count; i++) {
		if (row_column_varies(&reader->columns[class->cells[i].column]))
			vector_push(&varying, class->cells[i]);
	}
	class->varying = vector_to_arena(&varying, &reader->pool.arena);
	class->varying_count = varying.count;
}

struct table_reader *table_reader_create(struct catalog *catalog, struct table *table)
{
	struct table_reader *reader = xcalloc(1, sizeof(*reader));
	for (struct catalog_class *class = table->first; class; class = class->next) {
		if (class->original == class)
			vector_push(&reader->classes, compile_class(&reader->pool, catalog, class));
	}
	vector_sort(&reader->classes, compare_classes);
	settle_columns(reader, catalog_columns(catalog, table));
	vector_for_each(class, &reader->classes)
		find_varying(reader, class);
	reader->catalog_classes = catalog->classes;
	return reader;
}

void table_reader_destroy(struct table_reader *reader)
{
	if (!reader)
		return;
	map_deinit(&reader->pool.labels);
	arena_deinit(&reader->pool.arena);
	free(reader->classes.items);
	free(reader);
}

const struct row_column *table_reader_columns(const struct table_reader *reader)
{
	return reader->columns;
}

/* Reading */

static ALWAYS_INLINE const struct class_reader *find_class(const struct table_reader *reader,
							   uint32_t class)
{
	const struct class_reader *classes = reader->classes.items;
	if (likely(reader->classes.count == 1))
		return classes;
	class = (uint32_t)(reader->catalog_classes[class].original - reader->catalog_classes);
	return &classes[PARTITION_POINT(i, 0, reader->classes.count - 1, classes[i].class < class)];
}

static ALWAYS_INLINE uint32_t string_length(const uint8_t *text, size_t size)
{
	size_t length;
	if (unlikely(!string_is_plain(text, size, &length)))
		length = strnlen((const char *)text, size);
	return (uint32_t)length;
}

/* For the conversions that need no scratch. */
static ALWAYS_INLINE void read_scalar(const struct cell_reader *cell, const struct value *value,
				      struct datum *ret)
{
	*ret = cell->blank;
	if (likely(cell->conversion == READ_NUMBER)) {
		ret->number = value->number;
	} else if (cell->conversion == READ_BOOL) {
		ret->number = value->number != 0;
	} else {
		ret->bytes = value_bytes(value);
		ret->size = cell->conversion == READ_BLOB ? (uint32_t)value->size
							  : string_length(ret->bytes, value->size);
	}
}

static void put_wide(struct buffer *out, const struct field_class *class, const struct value *value)
{
	utf8_put_wide(out, value_bytes(value), value->size, class->unit, class->big_endian);
}

static void put_elements(struct buffer *out, const struct field_class *class,
			 const struct value *slots)
{
	const struct value *array = &slots[class->slot];
	struct cell_reader cell = compile_scalar(class->element);
	AUTO_BUFFER wide = { 0 };
	for (uint64_t i = 0; i < array->size; i++) {
		const struct value *value =
			&slots[array->number + i * class->element->slot_count + cell.slot];
		struct datum element;
		if (cell.conversion == READ_WIDE_STRING) {
			wide.length = 0;
			put_wide(&wide, class->element, value);
			element = datum_bytes(DATUM_TEXT, wide.data, wide.length);
		} else {
			read_scalar(&cell, value, &element);
		}
		datum_list_put(out, &element);
	}
}

/* One label that JSON spells in plain ASCII is taken from there. Returns false for the rest. */
static bool read_plain_label(const struct labels *labels, uint64_t value, struct datum *ret)
{
	struct literal json = labels_find(labels, value)->text;
	if (is_unlabelled(json)) {
		*ret = DATUM_NONE;
		return true;
	}
	if (!json.text)
		return false;
	*ret = datum_bytes(DATUM_TEXT, json.text + 1, json.length - strlen("\"\""));
	return plain_length(ret->bytes, ret->size) == ret->size;
}

/* Returns whether the bytes went to @scratch; the caller then sets their address. */
static bool read_compound(const struct cell_reader *cell, const struct value *slots,
			  struct buffer *scratch, struct datum *ret)
{
	const struct value *value = &slots[cell->slot];
	size_t start = scratch->length;
	if (cell->conversion == READ_LABELS) {
		if (cell->labels && read_plain_label(cell->labels, value->number, ret))
			return false;
		*ret = DATUM_NONE;
		if (!labels_join(scratch, cell->class, value->number))
			return false;
	} else if (cell->conversion == READ_WIDE_STRING) {
		put_wide(scratch, cell->class, value);
	} else if (cell->conversion == READ_LIST) {
		put_elements(scratch, cell->class, slots);
	} else {
		template_render(cell->json, slots, slots, scratch);
	}
	*ret = cell->blank;
	ret->size = (uint32_t)(scratch->length - start);
	return true;
}

/* The scratch may move as it grows, so the values that lie in it get their addresses last. */
static void point_into(struct buffer *scratch, const struct cell_reader *cell,
		       const struct cell_reader *end, size_t first, struct datum *values)
{
	for (const char *next = buffer_string(scratch); cell < end; cell++) {
		struct datum *datum = &values[cell->column - first];
		if (datum_has_bytes(datum) && !datum->bytes) {
			datum->bytes = (const uint8_t *)next;
			next += datum->size;
		}
	}
}

/* @ret starts at column @first. */
static ALWAYS_INLINE void read_cells(const struct cell_reader *cells, const struct cell_reader *end,
				     struct event *event, size_t first, struct buffer *scratch,
				     struct datum *ret)
{
	const uint8_t *bytes = event->bytes;
	bool in_scratch = false;
	scratch->length = 0;
	for (const struct cell_reader *cell = cells; cell < end; cell++) {
		struct datum *datum = &ret[cell->column - first];
		if (likely(bytes && cell->direct == DIRECT_NUMBER)) {
			*datum = cell->blank;
			datum->number = load_number(&cell->load, bytes);
			continue;
		}
		if (bytes && cell->direct == DIRECT_STRING) {
			struct value text = load_slice(&cell->load, bytes);
			*datum = datum_bytes(DATUM_TEXT, value_bytes(&text),
					     string_length(value_bytes(&text), text.size));
			continue;
		}
		const struct value *slots =
			cell->in_packet ? event->packet_slots : event_slots(event);
		if (unlikely(cell->guard) && !slots[cell->guard->slot].number)
			*datum = DATUM_NONE;
		else if (likely(cell->conversion < READ_LABELS))
			read_scalar(cell, &slots[cell->slot], datum);
		else
			in_scratch |= read_compound(cell, slots, scratch, datum);
	}
	if (in_scratch)
		point_into(scratch, cells, end, first, ret);
}

void table_reader_read(const struct table_reader *reader, struct event *event, size_t first,
		       size_t end, struct buffer *scratch, struct datum *ret)
{
	const struct class_reader *class = find_class(reader, event->class);
	const struct cell_reader *cells = class->cells;
	size_t next = first, stop = end;
	if (unlikely(class->count != reader->column_count)) {
		next = PARTITION_POINT(i, 0, class->count, cells[i].column < first);
		stop = PARTITION_POINT(i, next, class->count, cells[i].column < end);
		memset(ret, 0, (end - first) * sizeof(*ret));
	}
	read_cells(cells + next, cells + stop, event, first, scratch, ret);
}

void table_reader_read_varying(const struct table_reader *reader, struct event *event,
			       struct buffer *scratch, struct datum *ret)
{
	const struct class_reader *class = find_class(reader, event->class);
	if (unlikely(class->count != reader->column_count))
		memset(ret, 0, reader->column_count * sizeof(*ret));
	read_cells(class->varying, class->varying + class->varying_count, event, 0, scratch, ret);
}

const struct field_run *table_reader_plain_run(const struct table_reader *reader, uint32_t class)
{
	return find_class(reader, class)->plain;
}

const struct template *table_reader_payload(const struct table_reader *reader, uint32_t class)
{
	return &find_class(reader, class)->payload;
}

void payload_put(const struct template *payload, const struct event *event, struct buffer *out)
{
	char *at = put_literal(buffer_reserve(out, payload->bound), payload->steps->before);
	if (likely(event->bytes))
		template_render_rest(at, payload, source_of_bytes(event->bytes), out);
	else
		template_render_rest(at, payload, source_of_slots(event->slots), out);
}
