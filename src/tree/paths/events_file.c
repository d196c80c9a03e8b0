#include "paths/events_file.h"

#include "paths/volume_private.h"
#include "view/reader.h"
#include "view/seek.h"
#include "view/write_all.h"

static const struct extension {
	const char *suffix;
	enum layout mixed, table; /* for events of any class, and of one */
} extensions[] = {
	{ ".txt", LAYOUT_TXT, LAYOUT_TXT },
	{ ".csv", LAYOUT_MIXED_CSV, LAYOUT_TABLE_CSV },
	{ ".tsv", LAYOUT_MIXED_TSV, LAYOUT_TABLE_TSV },
	{ ".jsonl", LAYOUT_JSONL, LAYOUT_JSONL },
};

/* The node's data. */
struct events_name {
	struct table *table;
	enum layout layout;
};

struct open_events {
	const struct view *view; /* the reader's */
	struct reader *reader;
};

static uint64_t events_size(const void *file)
{
	return ((const struct open_events *)file)->view->size;
}

static struct error *events_read(void *file, uint64_t offset, size_t size, char *out)
{
	return reader_read(((struct open_events *)file)->reader, offset, size, out);
}

static struct error *events_key_at(void *file, uint64_t offset, int64_t *ret)
{
	const struct view *view = ((struct open_events *)file)->view;
	*ret = INT64_MIN;
	return offset < view->header.length ? NULL
					    : seek_key(view, offset - view->header.length, ret);
}

static void events_list_pieces(const struct content *content, struct content_pieces *out)
{
	const struct view *view = ((const struct open_events *)content->file)->view;
	/* Later events can give earlier ones to another thread. */
	if (!filter_event_test(view->selection->filter))
		content_list_as_events(content, out);
}

static void events_destroy(void *file)
{
	reader_destroy(((struct open_events *)file)->reader);
	free(file);
}

static struct error *open_events(const struct node *node, struct content **ret)
{
	static const struct content_ops ops = { events_size, events_read, events_destroy,
						.key_at = events_key_at,
						.list_pieces = events_list_pieces };
	const struct events_name *name = node->data;
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	struct view *view;
	TRY(view_create(selection, name->table, name->layout, &view));
	struct open_events *file = xmalloc(sizeof(*file));
	file->view = view;
	file->reader = reader_create(view, &node->volume->read_cache);
	*ret = content_create(node->snapshot, &ops, file);
	return NULL;
}

static struct error *write_events(const struct node *node, const struct sink *sink)
{
	const struct events_name *name = node->data;
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	return selection_write_all(selection, name->table, name->layout,
				   node->volume->read_cache.size, sink);
}

static const struct file_ops events_file = { open_events, write_events, .checks_tests = true };

const struct extension *cut_extension(char *name)
{
	char *dot = strrchr(name, '.');
	for (size_t i = 0; dot && i < ARRAY_SIZE(extensions); i++) {
		if (streq(dot, extensions[i].suffix)) {
			*dot = '\0';
			return &extensions[i];
		}
	}
	return NULL;
}

struct error *node_become_events_file(struct node *node, const struct extension *extension,
				      struct table *table)
{
	struct events_name name = { table, table ? extension->table : extension->mixed };
	return node_become_file(node, &events_file,
				arena_memdup(&node->arena, &name, sizeof(name)));
}

struct error *node_become_narrowed(struct node *node, const struct extension *extension)
{
	return extension ? node_become_events_file(node, extension, NULL)
			 : node_become_directory(node, &top_directory, NULL);
}

void listing_add_events_files(struct listing *listing, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		listing_add_path(listing, path, extensions[i].suffix);
}
