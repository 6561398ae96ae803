/*
 * io.h
 *	  The type itself.
 */
#ifndef BLOOM_IO_H
#define BLOOM_IO_H

extern bool bloom_is_filter_type(Oid typid);

#endif
