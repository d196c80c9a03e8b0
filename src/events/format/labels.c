#include "format/labels.h"

#include "base/vector.h"

struct label_list {
	VECTOR(const char *) names;
};

DEFINE_VECTOR_DEINIT(label_list, names);

static bool flag_is_set(const struct range_set *bits, uint64_t value)
{
	for (const struct range *range = bits->ranges; range < bits->ranges + bits->count;
	     range++) {
		if (range->low < 0 || range->low > 63 || range->high < range->low)
			continue;
		if (value >> range->low &
		    low_mask((unsigned int)MIN(range->high - range->low, 63) + 1))
			return true;
	}
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct label_list collect(const struct field_class *class, uint64_t value)
{
	struct label_list list = { 0 };
	bool flags = class->type == FIELD_BIT_MAP;
	for (size_t i = 0; i < class->mapping_count; i++) {
		const struct mapping *mapping = &class->mappings[i];
		if (flags ? flag_is_set(&mapping->set, value)
			  : range_set_contains(&mapping->set, widen(value, class->is_signed)))
			vector_push(&list.names, mapping->label);
	}
	if (flags)
		vector_sort(&list.names, compare_names);
	return list;
}

static void join(struct buffer *out, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_puts(out, i ? "|" : "");
		buffer_puts(out, names[i]);
	}
}

static void render_as_text(struct buffer *out, bool flags, const char *const *names, size_t count)
{
	if (!count) {
		buffer_puts(out, flags ? "" : "<unknown>");
		return;
	}
	bool braces = flags || count > 1;
	buffer_puts(out, flags ? " { " : braces ? "{ " : "");
	for (size_t i = 0; i < count; i++) {
		buffer_puts(out, i ? ", " : "");
		escape_string(out, STYLE_TEXT, names[i]);
	}
	buffer_puts(out, braces ? " }" : "");
}

static void render(struct buffer *out, const struct field_class *class, enum style style,
		   const char *const *names, size_t count)
{
	if (style == STYLE_TEXT) {
		render_as_text(out, class->type == FIELD_BIT_MAP, names, count);
	} else if (count) {
		AUTO_BUFFER joined = { 0 };
		join(&joined, names, count);
		escape_string(out, style, buffer_string(&joined));
	} else if (!style_is_cell(style)) {
		buffer_puts(out, "null");
	}
}

void labels_render(struct buffer *out, const struct field_class *class, enum style style,
		   uint64_t value)
{
	AUTO(label_list) list = collect(class, value);
	render(out, class, style, list.names.items, list.names.count);
}

bool labels_join(struct buffer *out, const struct field_class *class, uint64_t value)
{
	AUTO(label_list) list = collect(class, value);
	join(out, list.names.items, list.names.count);
	return list.names.count;
}

/* Where a range of one mapping opens or closes, counted from the smallest value. */
struct edge {
	wide_int at;
	size_t mapping;
	int change;
};

struct edges {
	VECTOR(struct edge) list;
};

DEFINE_VECTOR_DEINIT(edges, list);

static int compare_edges(const void *a, const void *b)
{
	return COMPARE(((const struct edge *)a)->at, ((const struct edge *)b)->at);
}

static struct edges find_edges(const struct field_class *class)
{
	struct edges edges = { 0 };
	wide_int smallest = class->is_signed ? INT64_MIN : 0;
	vector_push(&edges.list, (struct edge){ 0 });
	for (size_t i = 0; i < class->mapping_count; i++) {
		const struct range_set *set = &class->mappings[i].set;
		for (const struct range *r = set->ranges; r < set->ranges + set->count; r++) {
			if (r->high < r->low || r->high < smallest)
				continue;
			vector_push(&edges.list, (struct edge){ MAX(r->low - smallest, 0), i, 1 });
			vector_push(&edges.list, (struct edge){ r->high - smallest + 1, i, -1 });
		}
	}
	vector_sort(&edges.list, compare_edges);
	return edges;
}

const struct labels *labels_compile(struct arena *arena, const struct field_class *class,
				    enum style style)
{
	AUTO(edges) edges = find_edges(class);
	struct labels *labels =
		arena_alloc(arena, sizeof(*labels) + edges.list.count * sizeof(labels->ranges[0]));
	labels->sign = class->is_signed ? UINT64_C(1) << 63 : 0;

	/* One text a mapping, and a last one for no label. */
	AUTO_POINTER(struct literal) texts = xcalloc(class->mapping_count + 1, sizeof(*texts));
	AUTO_BUFFER text = { 0 };
	for (size_t i = 0; i <= class->mapping_count; i++) {
		bool some = i < class->mapping_count;
		render(&text, class, style, some ? &class->mappings[i].label : NULL, some);
		labels->longest = MAX(labels->longest, text.length);
		texts[i] = literal_take(arena, &text);
	}

	AUTO_POINTER(long) open_ranges = xcalloc(class->mapping_count, sizeof(*open_ranges));
	size_t open = 0, only = 0; /* the exclusive or of the open mappings */
	vector_for_each(edge, &edges.list) {
		bool was_open = open_ranges[edge->mapping];
		open_ranges[edge->mapping] += edge->change;
		if (was_open != (open_ranges[edge->mapping] != 0)) {
			open += was_open ? -1 : 1;
			only ^= edge->mapping;
		}
		if (edge->at > UINT64_MAX ||
		    (edge < vector_last(&edges.list) && edge[1].at == edge->at))
			continue;
		struct label_range *range = &labels->ranges[labels->count++];
		range->start = (uint64_t)edge->at;
		if (open <= 1)
			range->text = texts[open ? only : class->mapping_count];
	}
	return labels;
}
