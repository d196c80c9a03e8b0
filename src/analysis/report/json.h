/* What the JSON reports have in common. */
#ifndef CTFFS_REPORT_JSON_H
#define CTFFS_REPORT_JSON_H

#include "base/json_writer.h"
#include "event/catalog.h"

/* A writer for @out, with the report's outermost object open. */
static inline struct json_writer json_begin_report(struct buffer *out)
{
	struct json_writer json = { out, JSON_STRINGS_EVENTS };
	json_open(&json, NULL, '{', JSON_ITEM_A_LINE);
	return json;
}

static inline void json_end_report(struct json_writer *json)
{
	json_close(json);
	buffer_putc(json->out, '\n');
}

/* Opens an object for @table, with its "name" and "file". */
static inline void json_open_class(struct json_writer *json, const struct table *table)
{
	AUTO_FREE char *file = xasprintf("events/%s.csv", table->file_name);
	json_open(json, NULL, '{', JSON_ONE_LINE);
	json_put_string(json, "name", table->name);
	json_put_string(json, "file", file);
}

#endif
