/* Whether the clocks of two hosts disagree, by TCP segments or by the messages of ROS 2. */
#ifndef CTFFS_SYSTEM_ROS_CLOCKS_H
#define CTFFS_SYSTEM_ROS_CLOCKS_H

#include "engine/engine.h"

struct ros_clocks;

/* As a prescan's. It reads nothing with one host, and logs those that take messages too early. */
struct error *ros_clocks_load(struct engine *engine, void **facts, uint64_t *hash);
void ros_clocks_destroy(void *facts);

/* Those of the hosts of two traces. */
bool ros_clocks_disagree(const struct ros_clocks *clocks, uint32_t trace, uint32_t other);

#endif
