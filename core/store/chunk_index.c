#include "core/store/chunk_index.h"

#include <endian.h>
#include <string.h>
#include <unistd.h>

/* Level 0 covers the first 4 MiB, with a slot for each 2 KiB. Each next one is 4 times as large. */
#define FIRST_LEVEL_BYTES (4 << 20)
#define FIRST_LEVEL_BUCKETS 128
#define BUCKET_SLOTS 16
#define OFFSET_MASK ((UINT64_C(1) << CHUNK_OFFSET_BITS) - 1)

/* A slot is 0, or has a tag from the hash above the bits of an offset. */
struct bucket {
	uint64_t slots[BUCKET_SLOTS];
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t chunk_index_hash(const void *data, size_t length)
{
	const char *bytes = data;
	uint64_t hash = length, word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, le64toh(word));
	}
	word = 0;
	memcpy(&word, bytes, length);
	return mix(mix(hash, le64toh(word)), 0);
}

unsigned int chunk_index_level(off_t offset)
{
	unsigned int level = 0;

	for (offset /= FIRST_LEVEL_BYTES; offset > 0; offset /= 4)
		level++;
	return level;
}

static uint64_t tag_of(uint64_t hash)
{
	return (hash | UINT64_C(1) << 63) & ~OFFSET_MASK;
}

/* Returns the bucket's position in the file. A bucket that cannot be read counts as empty. */
static off_t read_bucket(struct bucket *bucket, int index, unsigned int level, uint64_t hash)
{
	uint64_t count = (uint64_t)FIRST_LEVEL_BUCKETS << 2 * level;
	uint64_t in_earlier_levels = (count - FIRST_LEVEL_BUCKETS) / 3;
	off_t position = (off_t)((in_earlier_levels + hash % count) * sizeof(*bucket));

	*bucket = (struct bucket){ 0 };
	if (pread(index, bucket, sizeof(*bucket), position) < 0)
		*bucket = (struct bucket){ 0 };
	return position;
}

/* Returns the slot with the hash's tag, or else the first free slot, or else one to overwrite. */
static size_t slot_for(const struct bucket *bucket, uint64_t hash)
{
	for (size_t i = 0; i < BUCKET_SLOTS; i++)
		if (!bucket->slots[i] || (le64toh(bucket->slots[i]) & ~OFFSET_MASK) == tag_of(hash))
			return i;
	return (hash >> CHUNK_OFFSET_BITS) % BUCKET_SLOTS;
}

off_t chunk_index_find(int index, unsigned int level, uint64_t hash)
{
	struct bucket bucket;
	uint64_t slot;

	read_bucket(&bucket, index, level, hash);
	slot = le64toh(bucket.slots[slot_for(&bucket, hash)]);
	return (slot & ~OFFSET_MASK) == tag_of(hash) ? (off_t)(slot & OFFSET_MASK) : -1;
}

int chunk_index_add(int index, uint64_t hash, off_t offset)
{
	struct bucket bucket;
	const uint64_t slot = htole64(tag_of(hash) | (uint64_t)offset);
	off_t position = read_bucket(&bucket, index, chunk_index_level(offset), hash);

	position += (off_t)(slot_for(&bucket, hash) * sizeof(slot));
	return pwrite(index, &slot, sizeof(slot), position) < 0 ? -1 : 0;
}
