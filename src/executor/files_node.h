/*
 * files_node.h
 *	  BloomFiles: owns the files that partial aggregates leave for the final one.
 */
#ifndef BLOOM_FILES_NODE_H
#define BLOOM_FILES_NODE_H

#include "nodes/extensible.h"

#define BLOOM_FILES_NAME "BloomFiles"

extern const CustomScanMethods bloom_files_methods;

#endif
