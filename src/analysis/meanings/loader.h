/* What the events of the dynamic loader mean, by their names. */
#ifndef CTFFS_MEANINGS_LOADER_H
#define CTFFS_MEANINGS_LOADER_H

#include <stdbool.h>

enum loader_action {
	LOADER_NOTHING,
	/* A state dump lists all that is mapped. */
	LOADER_DUMP_START,
	LOADER_DUMP_ENTRY,
	LOADER_DUMP_END,
	/* Each comes after the fact, so constructors and destructors have run by then. */
	LOADER_LOAD,
	LOADER_UNLOAD,
	/* It comes before any destructor, and the library may well stay. */
	LOADER_DLCLOSE,
	/* More about the binary at an address. */
	LOADER_BUILD_ID,
	LOADER_DEBUG_LINK,
	/* From the kernel: the process has another address space from now on. */
	LOADER_FORK,
	LOADER_EXEC,
};

enum loader_action loader_action_named(const char *name);

/* The wrappers of dlopen() record the link map's l_addr, and not where the library begins. */
bool loader_event_gives_bias(const char *name);

#endif
