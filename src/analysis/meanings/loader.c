#include "meanings/loader.h"

#include "base/util.h"

static const struct {
	const char *name;
	enum loader_action action;
} loader_events[] = {
	/* LTTng-UST */
	{ "lttng_ust_statedump:start", LOADER_DUMP_START },
	{ "lttng_ust_statedump:bin_info", LOADER_DUMP_ENTRY },
	{ "lttng_ust_statedump:build_id", LOADER_BUILD_ID },
	{ "lttng_ust_statedump:debug_link", LOADER_DEBUG_LINK },
	{ "lttng_ust_statedump:end", LOADER_DUMP_END },
	{ "lttng_ust_lib:load", LOADER_LOAD },
	{ "lttng_ust_lib:build_id", LOADER_BUILD_ID },
	{ "lttng_ust_lib:debug_link", LOADER_DEBUG_LINK },
	{ "lttng_ust_lib:unload", LOADER_UNLOAD },
	{ "lttng_ust_dl:dlopen", LOADER_LOAD },
	{ "lttng_ust_dl:dlmopen", LOADER_LOAD },
	{ "lttng_ust_dl:build_id", LOADER_BUILD_ID },
	{ "lttng_ust_dl:debug_link", LOADER_DEBUG_LINK },
	{ "lttng_ust_dl:dlclose", LOADER_DLCLOSE },

	/* LTTng-UST up to 2.7 */
	{ "lttng_ust_statedump:soinfo", LOADER_DUMP_ENTRY },
	{ "ust_baddr_statedump:soinfo", LOADER_DUMP_ENTRY },
	{ "ust_baddr:push", LOADER_LOAD },
	{ "ust_baddr:pop", LOADER_DLCLOSE },
};

enum loader_action loader_action_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(loader_events); i++) {
		if (streq(name, loader_events[i].name))
			return loader_events[i].action;
	}
	return LOADER_NOTHING;
}

bool loader_event_gives_bias(const char *name)
{
	return skip_prefix(name, "lttng_ust_dl:") || skip_prefix(name, "ust_baddr:");
}
