/* The names of disks. A state dump tells them late, so they are found beforehand. */
#ifndef CTFFS_SYSTEM_DISK_NAMES_H
#define CTFFS_SYSTEM_DISK_NAMES_H

#include "engine/run.h"

extern const struct prescan disk_names_prescan;

/* MAJOR:MINOR, in run->name, unless @trace gives @device one name and no other. */
struct text disk_name(struct run *run, uint32_t trace, uint32_t device);

#endif
