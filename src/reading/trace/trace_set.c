#include "trace/trace_set.h"

void trace_set_close(struct trace_set *trace_set)
{
	if (!trace_set)
		return;
	catalog_destroy(trace_set->catalog);
	vector_for_each(stream, &trace_set->streams)
		free((*stream)->files.items);
	vector_for_each(data_file, &trace_set->files)
		file_deinit(&(*data_file)->file);
	vector_for_each(trace, &trace_set->traces)
		free((*trace)->chunks.items);
	vector_for_each(chunk, &trace_set->chunks) {
		metadata_file_deinit(&(*chunk)->metadata);
		free((*chunk)->parts.items);
		free((*chunk)->gone.items);
	}
	schema_pool_put(trace_set->schema_pool);
	free(trace_set->streams.items);
	free(trace_set->files.items);
	free(trace_set->traces.items);
	free(trace_set->chunks.items);
	map_deinit(&trace_set->streams_by_name);
	problems_deinit(&trace_set->problems);
	arena_deinit(&trace_set->arena);
	free(trace_set);
}

void trace_set_leave_out(struct trace_set *trace_set, const char *name, const struct error *err)
{
	problems_add(&trace_set->problems, name, 0, "left this trace out", "%s", err->message);
}

const char *data_file_base_name(const struct data_file *data_file)
{
	if (data_file->whole)
		return data_file->part_name;
	const char *slash = strrchr(data_file->file.name, '/');
	return slash ? slash + 1 : data_file->file.name;
}

static int compare_base_name(const void *name, const void *file)
{
	return strcmp(name, data_file_base_name(file));
}

struct data_file *chunk_find_data(const struct chunk *chunk, const char *name)
{
	vector_for_each(part, &chunk->parts) {
		if (streq((*part)->part_name, name))
			return *part;
	}
	return bsearch(name, chunk->files, chunk->file_count, sizeof(*chunk->files),
		       compare_base_name);
}

bool trace_set_has_clock(const struct trace_set *trace_set)
{
	vector_for_each(trace, &trace_set->traces) {
		vector_for_each(class, &(*trace)->schema->class->streams) {
			if ((*class)->clock)
				return true;
		}
	}
	return false;
}
