/* info/schema.sql: views for DuckDB. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "format/line_formats.h"
#include "plots/wording.h"
#include "report/csv_schema.h"
#include "report/report.h"

/* DuckDB's own limit on a line. We raise it only where the index says that we may have to. */
#define USUAL_LINE_BYTES 2000000

#define GLOB_BYTES "*?["

static const char preamble[] =
	"-- Typed views of events/*.csv. In the directory that holds events/ and info/, run\n"
	"--   duckdb -init info/schema.sql\n"
	"\n"
	"-- Undoes the files' backslash escapes. Invalid UTF-8 becomes U+FFFD, as in jsonl.\n"
	"CREATE OR REPLACE MACRO ctffs_text(cell) AS CASE WHEN contains(cell, '\\') THEN\n"
	"  array_to_string([CASE\n"
	"    WHEN piece[1] <> '\\' THEN piece\n"
	"    WHEN piece[2] <> 'x' THEN translate(piece[2], 'nrt', chr(10) || chr(13) || chr(9))\n"
	"    WHEN piece[3] < '8' THEN decode(unhex(piece[3:4]))\n"
	"    ELSE chr(65533) END\n"
	"    FOR piece IN regexp_extract_all(cell, '\\\\x..|\\\\.|[^\\\\]+')], '')\n"
	"  ELSE cell END;\n";

static void put_quoted(struct buffer *out, char quote, const char *text)
{
	buffer_putc(out, quote);
	for (; *text; text++) {
		if (*text == quote)
			buffer_putc(out, quote);
		buffer_putc(out, *text);
	}
	buffer_putc(out, quote);
}

/*
 * Turns @names into identifiers that DuckDB, which ignores ASCII case, can tell apart. Repeats are
 * numbered last, so that what is really called x_2 keeps its name.
 */
static void make_identifiers(struct arena *arena, const char **names, size_t count)
{
	AUTO_MAP taken = { 0 };
	AUTO_VECTOR(size_t) repeats = { 0 };
	for (size_t i = 0; i < count; i++) {
		names[i] = *names[i] ? word_printable(arena, names[i]) : "_";
		if (map_has_name(&taken, names[i]))
			vector_push(&repeats, i);
		else
			free(map_claim_name(&taken, names[i]));
	}
	vector_for_each(i, &repeats) {
		AUTO_FREE char *unique = map_claim_name(&taken, names[*i]);
		names[*i] = arena_strdup(arena, unique);
	}
}

/*
 * DuckDB takes a path as a pattern. Brackets make that literal, and suit a copy of the files too.
 * But SQL cannot hold invalid UTF-8, nor a pattern a backslash: those names are spelled with %XX,
 * which the mount understands.
 */
static const char *path_of(struct arena *arena, const char *name)
{
	bool spelled = !streq(word_printable(arena, name), name) ||
		       (strchr(name, '\\') && strpbrk(name, GLOB_BYTES));
	AUTO_BUFFER path = { 0 };
	for (; *name; name++) {
		bool globs = strchr(GLOB_BYTES, *name);
		if (spelled && (globs || (unsigned char)*name >= 0x80))
			buffer_printf(&path, "%%%02X", (unsigned char)*name);
		else
			buffer_printf(&path, globs ? "[%c]" : "%c", *name);
	}
	return arena_printf(arena, "events/%s.csv", buffer_string(&path));
}

/* The SQL function that turns a column's cells into its values, or NULL. */
static const char *decoder_of(const struct csv_column *column)
{
	if (column->type == COLUMN_HEX)
		return "unhex";
	return column->type == COLUMN_TEXT && !column->mixed ? "ctffs_text" : NULL;
}

static void put_select(struct buffer *out, struct csv_schema schema, const char *const *names)
{
	const char *before = "SELECT * REPLACE (";
	for (size_t i = 0; i < schema.count; i++) {
		const char *decoder = decoder_of(&schema.items[i]);
		if (!decoder)
			continue;
		buffer_printf(out, "%s\n    %s(", before, decoder);
		put_quoted(out, '"', names[i]);
		buffer_puts(out, ") AS ");
		put_quoted(out, '"', names[i]);
		before = ",";
	}
	buffer_puts(out, ")\n");
}

/* No line of the file is longer than @longest. Every schema has a text column. */
static void put_query(struct buffer *out, struct arena *arena, const char *path,
		      struct csv_schema schema, uint64_t longest)
{
	static const char *const types[] = {
		[COLUMN_BOOL] = "BOOLEAN",   [COLUMN_INT64] = "BIGINT", [COLUMN_UINT64] = "UBIGINT",
		[COLUMN_INT128] = "HUGEINT", [COLUMN_FLOAT] = "FLOAT",	[COLUMN_DOUBLE] = "DOUBLE",
		[COLUMN_TEXT] = "VARCHAR",   [COLUMN_HEX] = "VARCHAR",	[COLUMN_JSON] = "JSON",
	};
	const char **names = ARENA_NEW(arena, const char *, schema.count);
	for (size_t i = 0; i < schema.count; i++)
		names[i] = schema.items[i].name;
	make_identifiers(arena, names, schema.count);

	put_select(out, schema, names);
	buffer_puts(out, "  FROM read_csv(");
	put_quoted(out, '\'', path);
	buffer_puts(out, ",\n    auto_detect = false, header = true, delim = ',', quote = '\"', "
			 "escape = '\"',\n    allow_quoted_nulls = false, ");
	/* By default, DuckDB would make each buffer sixteen times the longest line. */
	if (longest >= USUAL_LINE_BYTES)
		buffer_printf(out, "max_line_size = %" PRIu64 ", buffer_size = %" PRIu64 ", ",
			      longest + 1, 4 * longest);
	buffer_puts(out, "columns = {");
	for (size_t i = 0; i < schema.count; i++) {
		buffer_puts(out, i ? ",\n      " : "\n      ");
		put_quoted(out, '\'', names[i]);
		buffer_printf(out, ": '%s'", types[schema.items[i].type]);
	}
	buffer_puts(out, "});\n");
}

/*
 * Raises each table's bound on the length of a line, unless that is surely short. No line is longer
 * than all the lines of its class in one block.
 */
static struct error *bound_lines(const struct selection *selection,
				 const struct selected_run *selected, uint64_t *bounds)
{
	const struct catalog_class *entries = selection->trace_index->trace_set->catalog->classes +
					      selected->unit->stream_index->list.first_class;
	struct class_totals class_totals;
	bool in_doubt = false;
	for (struct varint_reader in = encoded_totals_classes(selected->outline.encoded);
	     class_totals_next(&in, &class_totals);)
		in_doubt |=
			class_totals.bytes[LAYOUT_TABLE_CSV] >
			MAX(bounds[entries[class_totals.class].table->index], USUAL_LINE_BYTES / 2);
	if (!in_doubt)
		return NULL;
	TRY(interrupt_check());
	AUTO_BUFFER scratch = { 0 };
	struct varint_reader blocks;
	TRY(selection_blocks(selection, selected, &scratch, &blocks));
	for (struct block block; block_next(&blocks, selected->unit->first_packet, &block);) {
		for (struct varint_reader in = encoded_totals_classes(block.encoded);
		     class_totals_next(&in, &class_totals);) {
			uint64_t *bound = &bounds[entries[class_totals.class].table->index];
			*bound = MAX(*bound, class_totals.bytes[LAYOUT_TABLE_CSV]);
		}
	}
	return NULL;
}

static void put_view(struct buffer *out, struct catalog *catalog, struct table *table,
		     const char *name, uint64_t bound)
{
	AUTO(arena) arena = { 0 };
	AUTO_BUFFER header = { 0 };
	put_header_line(catalog, table, LAYOUT_TABLE_CSV, &header);
	/* The header covers itself and a comma for each absent cell; 64 KiB, the stream's name. */
	uint64_t longest = MAX(bound, USUAL_LINE_BYTES / 2) + header.length + 64 * KIB;
	buffer_puts(out, "\nCREATE OR REPLACE VIEW ");
	put_quoted(out, '"', name);
	buffer_puts(out, " AS ");
	put_query(out, &arena, path_of(&arena, table->file_name),
		  csv_schema_of(&arena, catalog, table), longest);
}

/* The type of that column of streams.csv: text, if some trace's is not a number that fits. */
static enum column_type vpid_type(const struct trace_set *trace_set)
{
	vector_for_each(trace, &trace_set->traces) {
		const struct environment_entry *vpid =
			trace_class_environment((*trace)->schema->class, "vpid");
		if (vpid && (vpid->text || vpid->integer > INT64_MAX))
			return COLUMN_TEXT;
	}
	return COLUMN_INT64;
}

/* streams() and lost(). As views, their names could clash with those of classes. */
static void put_functions(struct buffer *out, struct arena *arena,
			  const struct trace_set *trace_set)
{
	const struct csv_column streams[] = {
		{ "stream", COLUMN_TEXT },	  { "trace", COLUMN_TEXT },
		{ "hostname", COLUMN_TEXT },	  { "domain", COLUMN_TEXT },
		{ "vpid", vpid_type(trace_set) }, { "procname", COLUMN_TEXT },
		{ "uuid", COLUMN_TEXT },	  { "stream_class_id", COLUMN_UINT64 },
		{ "stream_id", COLUMN_UINT64 },
	};
	static const struct csv_column lost[] = {
		{ "begin_ns", COLUMN_INT64 }, { "end_ns", COLUMN_INT64 }, { "stream", COLUMN_TEXT },
		{ "kind", COLUMN_TEXT },      { "count", COLUMN_UINT64 },
	};
	buffer_puts(out, "\nCREATE OR REPLACE MACRO streams() AS TABLE ");
	put_query(out, arena, "info/streams.csv",
		  (struct csv_schema){ streams, ARRAY_SIZE(streams) }, 0);
	buffer_puts(out, "\nCREATE OR REPLACE MACRO lost() AS TABLE ");
	put_query(out, arena, "info/lost.csv", (struct csv_schema){ lost, ARRAY_SIZE(lost) }, 0);
}

struct error *report_schema_sql(struct selection *selection, struct buffer *out)
{
	TRY(selection_measure(selection));
	struct catalog *catalog = selection->trace_index->trace_set->catalog;
	size_t count = catalog->tables.count;
	AUTO_POINTER(uint64_t) bounds = xcalloc(count, sizeof(*bounds));
	for (size_t i = 0; i < selection->stream_count; i++) {
		vector_for_each(selected, &selection->streams[i].measured_runs)
			TRY(bound_lines(selection, selected, bounds));
	}

	/* Of all classes, so that a view has one name in every directory. */
	AUTO(arena) arena = { 0 };
	AUTO_POINTER(const char *) names = xcalloc(count, sizeof(*names));
	for (size_t i = 0; i < count; i++)
		names[i] = catalog->tables.items[i]->name;
	make_identifiers(&arena, names, count);

	buffer_puts(out, preamble);
	for (size_t i = 0; i < count; i++) {
		if (selection->table_counts[i])
			put_view(out, catalog, catalog->tables.items[i], names[i], bounds[i]);
	}
	put_functions(out, &arena, selection->trace_index->trace_set);
	return NULL;
}
