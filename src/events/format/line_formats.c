#include "format/line_formats.h"

#include "base/interrupt.h"

struct line_formats *line_formats_create(struct catalog *catalog)
{
	struct line_formats *formats = xcalloc(1, sizeof(*formats));
	formats->catalog = catalog;
	formats->classes = xcalloc(catalog->class_count, sizeof(*formats->classes));
	pthread_mutex_init(&formats->mutex, NULL);
	return formats;
}

void line_formats_destroy(struct line_formats *formats)
{
	if (!formats)
		return;
	free(formats->classes);
	map_deinit(&formats->packet_templates);
	map_deinit(&formats->cell_templates);
	map_deinit(&formats->lengths_by_head);
	map_deinit(&formats->pool.labels);
	arena_deinit(&formats->pool.arena);
	pthread_mutex_destroy(&formats->mutex);
	free(formats);
}

const struct template *line_formats_cell(struct line_formats *formats, const struct cell *cell)
{
	SCOPED_LOCK(&formats->mutex);
	uintptr_t key = (uintptr_t)cell;
	void **slot = map_slot(&formats->cell_templates, &key, sizeof(key));
	if (!*slot) {
		struct template template = compose_cell(&formats->pool, cell);
		*slot = arena_memdup(&formats->pool.arena, &template, sizeof(template));
	}
	return *slot;
}

/*
 * The classes of a stream share one, unless their columns differ, so it is rendered once a packet.
 */
static struct template packet_template(struct line_formats *formats,
				       const struct line_source *source, enum layout layout)
{
	uintptr_t key[] = { (uintptr_t)source->event->stream->packet_context, layout,
			    (uintptr_t)source->columns };
	void **slot = map_slot(&formats->packet_templates, key, sizeof(key));
	if (!*slot) {
		struct template template = compose_packet(&formats->pool, source, layout);
		*slot = arena_memdup(&formats->pool.arena, &template, sizeof(template));
	}
	return *(struct template *)*slot;
}

static struct line compose_line(struct line_formats *formats, uint32_t class,
				const struct columns *columns, enum layout layout)
{
	struct catalog_class *catalog_class = &formats->catalog->classes[class];
	struct arena *arena = &formats->pool.arena;
	struct class_formats *own = &formats->classes[class];
	if (!own->body) {
		struct program body = program_compile_body(arena, catalog_class->event);
		own->body = arena_memdup(arena, &body, sizeof(body));
	}
	const struct op *plain = program_plain_run(own->body);
	struct line_source source = { catalog_class->trace, catalog_class->event, NULL, columns,
				      plain ? &plain->run : NULL };
	if (layout_is_table(layout))
		source.cells = catalog_own_cells(formats->catalog, catalog_class);
	return (struct line){ compose_head(&formats->pool, &source, layout),
			      packet_template(formats, &source, layout),
			      compose_body(&formats->pool, &source, layout) };
}

static uint32_t original_of(const struct line_formats *formats, uint32_t class)
{
	const struct catalog_class *classes = formats->catalog->classes;
	return (uint32_t)(classes[class].original - classes);
}

/* The head in txt names the process. Nothing else in a line differs from the class's original. */
static const struct line *line_of(struct line_formats *formats, uint32_t class,
				  const struct columns *columns, enum layout layout)
{
	_Atomic(const struct line *) *slot = &formats->classes[class].lines[layout];
	if (*slot)
		return *slot;
	uint32_t original = original_of(formats, class);
	struct line line;
	if (original == class) {
		line = compose_line(formats, class, columns, layout);
	} else if (layout == LAYOUT_TXT) {
		line = *line_of(formats, original, columns, layout);
		const struct catalog_class *own = &formats->catalog->classes[class];
		line.head = compose_head(&formats->pool,
					 &(struct line_source){ own->trace, own->event }, layout);
	} else {
		*slot = line_of(formats, original, columns, layout);
		return *slot;
	}
	*slot = arena_memdup(&formats->pool.arena, &line, sizeof(line));
	return *slot;
}

const struct line *line_formats_compose(struct line_formats *formats, uint32_t class,
					enum layout layout)
{
	struct catalog *catalog = formats->catalog;
	const struct columns *columns =
		layout_is_table(layout) ? catalog_columns(catalog, catalog->classes[class].table)
					: NULL;
	SCOPED_LOCK(&formats->mutex);
	return line_of(formats, class, columns, layout);
}

static const struct line_lengths *compile_lengths(struct line_formats *formats, uint32_t class)
{
	struct template packets[LAYOUT_COUNT], bodies[LAYOUT_COUNT];
	size_t heads[LAYOUT_COUNT];
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
		struct line line = compose_line(formats, class, NULL, layout);
		heads[layout] = line.head.length;
		packets[layout] = line.packet;
		bodies[layout] = line.body;
	}
	struct arena *arena = &formats->pool.arena;
	struct line_lengths *lengths = ARENA_NEW(arena, struct line_lengths, 1);
	*lengths =
		(struct line_lengths){ length_program_compile(arena, packets),
				       length_program_compile(arena, bodies), heads[LAYOUT_TXT] };
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
		lengths->event.fixed[layout] += heads[layout];
	return lengths;
}

static const struct line_lengths *adapt_lengths(struct line_formats *formats, uint32_t class,
						const struct line_lengths *original)
{
	const struct catalog_class *own = &formats->catalog->classes[class];
	size_t head = compose_text_head_length(&(struct line_source){ own->trace, own->event });
	const uintptr_t key[] = { (uintptr_t)original, head };
	void **slot = map_slot(&formats->lengths_by_head, key, sizeof(key));
	if (!*slot) {
		struct line_lengths lengths = *original;
		lengths.event.fixed[LAYOUT_TXT] += head - original->text_head;
		lengths.text_head = head;
		*slot = arena_memdup(&formats->pool.arena, &lengths, sizeof(lengths));
	}
	return *slot;
}

static const struct line_lengths *lengths_of(struct line_formats *formats, uint32_t class)
{
	_Atomic(const struct line_lengths *) *slot = &formats->classes[class].lengths;
	uint32_t original = original_of(formats, class);
	if (!*slot)
		*slot = original == class ? compile_lengths(formats, class)
					  : adapt_lengths(formats, class,
							  lengths_of(formats, original));
	return *slot;
}

const struct line_lengths *line_formats_compile_lengths(struct line_formats *formats,
							uint32_t class)
{
	SCOPED_LOCK(&formats->mutex);
	return lengths_of(formats, class);
}

void put_header_line(struct catalog *catalog, struct table *table, enum layout layout,
		     struct buffer *out)
{
	static struct column objects[] = { { "packet" }, { "context" }, { "payload" } };
	if (!layout_has_header(layout))
		return;
	struct columns columns = { objects, ARRAY_SIZE(objects) };
	if (layout_is_table(layout))
		columns = *catalog_columns(catalog, table);
	for (size_t i = 0; i < FIXED_COLUMN_COUNT + columns.count; i++) {
		if (i)
			buffer_putc(out, layout_separator(layout));
		escape_string(out, layout_style(layout),
			      i < FIXED_COLUMN_COUNT ? fixed_column_names[i]
						     : columns.items[i - FIXED_COLUMN_COUNT].name);
	}
	buffer_putc(out, '\n');
}
