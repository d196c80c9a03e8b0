/* The files and directories that are defined in one source file and get their name in another. */
#ifndef CTFFS_PATHS_ENTRIES_H
#define CTFFS_PATHS_ENTRIES_H

#include "paths/node.h"

extern const struct file_ops readme_file;
extern const struct file_ops timeline_file;

extern const struct directory_ops all_directory;
extern const struct directory_ops control_directory;
extern const struct directory_ops ctf2_directory;
extern const struct directory_ops ctf_directory;
extern const struct directory_ops events_directory;
extern const struct directory_ops hosts_directory;
extern const struct directory_ops info_directory;
extern const struct directory_ops parquet_directory;
extern const struct directory_ops processes_directory;
extern const struct directory_ops profile_directory;
extern const struct directory_ops spans_directory;
extern const struct directory_ops streams_directory;
extern const struct directory_ops threads_directory;
extern const struct directory_ops time_directory;
extern const struct directory_ops where_directory;

#endif
