/*
 * files_paths.h
 *	  Where the planner uses BloomFiles.
 */
#ifndef BLOOM_FILES_PATHS_H
#define BLOOM_FILES_PATHS_H

#include "nodes/pathnodes.h"

extern void bloom_add_files_nodes(RelOptInfo *grouped, List *having);

#endif
