/*
 * An on-disk hash table from a chunk's hash to its offset in the chunk file. It has one level for
 * each range of offsets, so it never has to be resized or locked. Its entries are only hints. The
 * caller compares the bytes, so a lost or damaged entry only causes a second copy of a chunk.
 */
#ifndef CORE_STORE_CHUNK_INDEX_H
#define CORE_STORE_CHUNK_INDEX_H

#include <stdint.h>
#include <sys/types.h>

#define CHUNK_OFFSET_BITS 44

uint64_t chunk_index_hash(const void *data, size_t length); /* Not cryptographic. */
unsigned int chunk_index_level(off_t offset);		    /* The level that covers this offset. */
off_t chunk_index_find(int index, unsigned int level, uint64_t hash); /* Or -1. */
int chunk_index_add(int index, uint64_t hash, off_t offset);	      /* Sets errno. */

#endif
