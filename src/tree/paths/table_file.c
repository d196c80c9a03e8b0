#include "paths/table_file.h"

#include "parquet/parquet.h"
#include "paths/parts_content.h"
#include "paths/plot_content.h"
#include "rows/row_filter.h"
#include "rows/row_text.h"

/* clang-format off */
static const struct table_format {
	const char *suffix;
	enum style style;
	bool is_parquet, is_plot;
} formats[] = {
	{ ".csv", STYLE_CSV },
	{ ".tsv", STYLE_TSV },
	{ ".jsonl", STYLE_JSON },
	{ ".parquet", .is_parquet = true },
	{ ".svg", .is_plot = true }, /* last, and not listed */
};
/* clang-format on */

static struct error *make_rows(const struct node *node, struct row_source **ret)
{
	const struct table_file *file = node->data;
	TRY(file->make_rows(node, ret));
	struct error *err = row_source_filter(ret, node->tests.items, node->tests.count);
	if (err)
		row_source_destroy(*ret);
	return err;
}

static struct error *open_plot(const struct node *node, struct content **ret)
{
	const struct table_file *file = node->data;
	struct row_source *rows;
	TRY(make_rows(node, &rows));
	return content_of_plot(node, rows, file->plot, ret);
}

static struct error *make_parts(const struct node *node, struct parts **ret)
{
	const struct table_file *file = node->data;
	struct row_source *rows;
	TRY(make_rows(node, &rows));
	if (file->format->is_parquet)
		return parquet_parts(rows, ret);
	*ret = row_text_parts(rows, file->format->style);
	return NULL;
}

static struct error *open_table(const struct node *node, struct content **ret)
{
	struct parts *parts;
	TRY(make_parts(node, &parts));
	return content_of_parts(node, parts, ret);
}

static struct error *write_table(const struct node *node, const struct sink *sink)
{
	struct parts *parts;
	TRY(make_parts(node, &parts));
	struct error *err = parts_write_all(parts, sink);
	parts_destroy(parts);
	return err;
}

bool table_file_cut_format(struct table_file *file, char *name)
{
	char *dot = strrchr(name, '.');
	for (size_t i = 0; dot && i < ARRAY_SIZE(formats); i++) {
		if (streq(dot, formats[i].suffix) && (file->plot || !formats[i].is_plot)) {
			*dot = '\0';
			file->format = &formats[i];
			return true;
		}
	}
	return false;
}

struct error *node_become_table(struct node *node, const struct table_file *file)
{
	static const struct file_ops table = { open_table, write_table, .checks_tests = true };
	static const struct file_ops plot = { open_plot, .checks_tests = true };
	return node_become_file(node, file->format->is_plot ? &plot : &table, file);
}

void listing_add_table(struct listing *listing, const char *name)
{
	for (size_t i = 0; !formats[i].is_plot; i++)
		listing_add_path(listing, name, formats[i].suffix);
}
