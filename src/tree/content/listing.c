#include "content/listing.h"

void listing_deinit(struct listing *listing)
{
	vector_for_each(entry, &listing->entries)
		free(entry->name);
	free(listing->entries.items);
	*listing = (struct listing){ 0 };
}

void listing_add(struct listing *listing, const char *name, bool is_directory)
{
	vector_push(&listing->entries, (struct listing_entry){ xstrdup(name), is_directory });
}

void listing_add_path(struct listing *listing, const char *path, const char *suffix)
{
	const char *slash = strchr(path, '/');
	char *name =
		slash ? xstrndup(path, (size_t)(slash - path)) : xasprintf("%s%s", path, suffix);
	vector_push(&listing->entries, (struct listing_entry){ name, slash != NULL });
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct listing_entry *)a)->name,
		      ((const struct listing_entry *)b)->name);
}

void listing_sort(struct listing *listing)
{
	vector_sort(&listing->entries, compare_entries);
	size_t kept = 0;
	vector_for_each(entry, &listing->entries) {
		if (kept && streq(entry->name, listing->entries.items[kept - 1].name))
			free(entry->name);
		else
			listing->entries.items[kept++] = *entry;
	}
	listing->entries.count = kept;
}
