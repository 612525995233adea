#include "core/store/chunks.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/types.h>
#include <unistd.h>

#include "core/util/file.h"
#include "core/util/progress.h"

#define CHUNK_MIN 1024
#define CHUNK_MAX 16384
#define BOUNDARY_BITS 12 /* Past CHUNK_MIN, one position in 4,096 ends a chunk. */
#define ROLLING_BYTES 64 /* How many bytes the rolling hash depends on. */
#define WINDOW_BYTES (256 << 10)
#define LENGTH_BITS 16
#define DEPTH_MAX 8
#define ROOT_MAGIC "fhchunk1"

/*
 * The index is an on-disk hash table from a chunk's hash to its offset in the chunk file. It has
 * one level for each range of offsets, so it never has to be resized or locked. Its entries are
 * only hints. A writer compares the bytes, so a lost or damaged entry only causes a second copy
 * of a chunk.
 */
#define CHUNK_OFFSET_BITS 44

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

/* This hash is not cryptographic. */
static uint64_t chunk_index_hash(const void *data, size_t length)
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

/* Returns the level that covers this offset. */
static unsigned int chunk_index_level(off_t offset)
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

/* Returns the offset, or -1. */
static off_t chunk_index_find(int index, unsigned int level, uint64_t hash)
{
	struct bucket bucket;
	uint64_t slot;

	read_bucket(&bucket, index, level, hash);
	slot = le64toh(bucket.slots[slot_for(&bucket, hash)]);
	return (slot & ~OFFSET_MASK) == tag_of(hash) ? (off_t)(slot & OFFSET_MASK) : -1;
}

static int chunk_index_add(int index, uint64_t hash, off_t offset)
{
	struct bucket bucket;
	const uint64_t slot = htole64(tag_of(hash) | (uint64_t)offset);
	off_t position = read_bucket(&bucket, index, chunk_index_level(offset), hash);

	position += (off_t)(slot_for(&bucket, hash) * sizeof(slot));
	return pwrite(index, &slot, sizeof(slot), position) < 0 ? -1 : 0;
}

/*
 * A root is this header and a list. A list has 64 bits for each chunk: its offset above
 * LENGTH_BITS of length. All numbers are little-endian.
 */
struct root_header {
	char magic[8];
	uint64_t size;
	uint64_t depth; /* How many more lists lie between the root's and the content. */
};

struct chunk {
	off_t offset; /* In the chunk file, or among the new bytes if it is new. */
	size_t length;
	uint64_t hash;
	bool is_new;
};

struct chunk_writer {
	int file, index;
	bool only_counts; /* A dry run, which only adds up new_bytes. */
	uint64_t new_bytes;
	unsigned int top_level;
	char window[WINDOW_BYTES], unwritten[WINDOW_BYTES];
	struct chunk chunks[WINDOW_BYTES / CHUNK_MIN + 1];
};

static uint64_t gear[256];

static int fail_with(int code)
{
	errno = code;
	return -1;
}

static void fill_gear(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(gear); i++)
		gear[i] = chunk_index_hash(&(unsigned char){ (unsigned char)i }, 1);
}

/* Returns the length of the chunk that starts at `data`. A gear hash picks the boundary. */
static size_t chunk_length(const char *data, size_t available)
{
	size_t limit = MIN(available, CHUNK_MAX);
	uint64_t hash = 0;

	for (size_t at = CHUNK_MIN - ROLLING_BYTES; at < limit; at++) {
		hash = (hash << 1) + gear[(unsigned char)data[at]];
		if (!(hash >> (64 - BOUNDARY_BITS)) && at >= CHUNK_MIN)
			return at + 1;
	}
	return limit;
}

/* Returns how much it read, which is less than `length` only at the end of the file. */
static ssize_t read_fully(int fd, char *out, size_t length, off_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, out + done, length - done, offset + (off_t)done));

		if (got < 0)
			return -1;
		if (!got)
			break;
		done += (size_t)got;
	}
	return (ssize_t)done;
}

static ssize_t read_source(const struct chunk_source *source, char *out, size_t room, off_t offset)
{
	size_t length = (size_t)MIN((off_t)room, source->size - offset);

	if (!source->data)
		return read_fully(source->fd, out, length, offset);
	memcpy(out, source->data + offset, length);
	return (ssize_t)length;
}

static off_t find_stored(const struct chunk_writer *self, const char *data,
			 const struct chunk *chunk)
{
	char stored[CHUNK_MAX];

	for (unsigned int level = self->top_level + 1; level--;) {
		off_t offset = chunk_index_find(self->index, level, chunk->hash);

		if (offset >= 0 &&
		    pread(self->file, stored, chunk->length, offset) == (ssize_t)chunk->length &&
		    memcmp(stored, data, chunk->length) == 0)
			return offset;
	}
	return -1;
}

/* Returns the offset of the appended bytes. Only a single write is guaranteed to be contiguous. */
static off_t append(struct chunk_writer *self, size_t length)
{
	ssize_t written = TEMP_FAILURE_RETRY(write(self->file, self->unwritten, length));
	off_t end = written < 0 ? -1 : lseek(self->file, 0, SEEK_CUR);

	if (end < 0)
		return -1;
	if ((size_t)written < length || end >> CHUNK_OFFSET_BITS)
		return fail_with(ENOSPC);
	self->top_level = chunk_index_level(end);
	return end - written;
}

static int store_chunks(struct chunk_writer *self, size_t count, size_t new_bytes,
			struct buffer *list)
{
	off_t start = new_bytes ? append(self, new_bytes) : 0;

	if (start < 0)
		return -1;
	array_foreach(const struct chunk, chunk, self->chunks, count) {
		off_t offset = chunk->offset + (chunk->is_new ? start : 0);
		const uint64_t entry = htole64((uint64_t)offset << LENGTH_BITS | chunk->length);

		if (chunk->is_new && chunk_index_add(self->index, chunk->hash, offset) < 0)
			return -1;
		buffer_add(list, &entry, sizeof(entry));
	}
	return 0;
}

/* Returns how many bytes it used. The rest may belong to a chunk that ends in the next window. */
static ssize_t write_window(struct chunk_writer *self, size_t length, bool is_last,
			    struct buffer *list)
{
	size_t used = 0, count = 0, new_bytes = 0;

	while (is_last ? used < length : length - used >= CHUNK_MAX) {
		const char *data = self->window + used;
		struct chunk *chunk = &self->chunks[count++];

		chunk->length = chunk_length(data, length - used);
		chunk->hash = chunk_index_hash(data, chunk->length);
		chunk->offset = find_stored(self, data, chunk);
		chunk->is_new = chunk->offset < 0;
		used += chunk->length;
		if (!chunk->is_new)
			continue;
		chunk->offset = (off_t)new_bytes;
		memcpy(self->unwritten + new_bytes, data, chunk->length);
		new_bytes += chunk->length;
	}
	self->new_bytes += new_bytes;
	return self->only_counts || store_chunks(self, count, new_bytes, list) == 0 ? (ssize_t)used
										    : -1;
}

/* Returns how many bytes the source had. hasher may be NULL. */
static off_t write_source(struct chunk_writer *self, const struct chunk_source *source,
			  struct hasher *hasher, struct buffer *list)
{
	size_t held = 0;
	off_t size = 0;

	for (bool is_last = false; !is_last;) {
		ssize_t got = read_source(source, self->window + held, WINDOW_BYTES - held, size);
		ssize_t used;

		if (got < 0)
			return -1;
		if (hasher)
			hasher_add(hasher, self->window + held, (size_t)got);
		size += got;
		held += (size_t)got;
		is_last = held < WINDOW_BYTES;
		if ((used = write_window(self, held, is_last, list)) < 0)
			return -1;
		held -= (size_t)used;
		memmove(self->window, self->window + used, held);
		if (size >= (1 << 20))
			progress_report("copying a large file, MiB", (uint64_t)size >> 20,
					(uint64_t)source->size >> 20);
	}
	return size;
}

/* Chunks cannot be deleted, so a file that does not fit must fail before it fills the disk. */
static int check_space(struct chunk_writer *self, const struct chunk_source *source)
{
	struct statvfs disk;
	uint64_t available;

	if (fstatvfs(self->file, &disk) < 0 || !disk.f_blocks)
		return 0;
	available = (uint64_t)disk.f_bavail * disk.f_frsize;
	if ((uint64_t)source->size <= available)
		return 0;
	self->only_counts = true;
	if (write_source(self, source, NULL, NULL) < 0)
		return -1;
	self->only_counts = false;
	return self->new_bytes > available ? fail_with(ENOSPC) : 0;
}

static int write_root(struct chunk_writer *self, struct buffer *list, off_t size,
		      struct buffer *root)
{
	struct root_header header = { .size = htole64((uint64_t)size) };
	uint64_t depth = 0;

	for (; list->length > CHUNKS_ROOT_MAX - sizeof(header); depth++) {
		const struct chunk_source source = { list->data, -1, (off_t)list->length };
		scoped_buffer above = { 0 };

		if (write_source(self, &source, NULL, &above) < 0)
			return -1;
		buffer_truncate(list, 0);
		buffer_add(list, above.data, above.length);
	}
	memcpy(header.magic, ROOT_MAGIC, sizeof(header.magic));
	header.depth = htole64(depth);
	buffer_add(root, &header, sizeof(header));
	buffer_add(root, buffer_text(list), list->length);
	return 0;
}

int chunks_write(int dir, const struct chunk_source *source, struct buffer *root,
		 struct digest *digest, off_t *size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	scoped_fd int file = file_open_beneath(dir, CHUNKS_FILE, O_RDWR | O_CREAT | O_APPEND, 0600);
	scoped_fd int index =
		file < 0 ? -1 : file_open_beneath(dir, CHUNKS_INDEX_FILE, O_RDWR | O_CREAT, 0600);
	scoped_free struct chunk_writer *self = xrealloc(NULL, 1, sizeof(*self));
	scoped_buffer list = { 0 };
	struct hasher *hasher;

	if (index < 0)
		return -1;
	pthread_once(&once, fill_gear);
	self->file = file;
	self->index = index;
	self->only_counts = false;
	self->new_bytes = 0;
	self->top_level = chunk_index_level(lseek(file, 0, SEEK_END));
	if (check_space(self, source) < 0)
		return -1;
	hasher = hasher_new();
	*size = write_source(self, source, hasher, &list);
	*digest = hasher_finish(hasher);
	return *size < 0 ? -1 : write_root(self, &list, *size, root);
}

static int read_header(struct root_header *header, const struct buffer *root)
{
	if (root->length < sizeof(*header))
		return fail_with(EBADMSG);
	memcpy(header, root->data, sizeof(*header));
	header->size = le64toh(header->size);
	header->depth = le64toh(header->depth);
	if (memcmp(header->magic, ROOT_MAGIC, sizeof(header->magic)) != 0 ||
	    header->size > INT64_MAX || header->depth > DEPTH_MAX)
		return fail_with(EBADMSG);
	return 0;
}

off_t chunks_size(const struct buffer *root)
{
	struct root_header header;

	return read_header(&header, root) < 0 ? -1 : (off_t)header.size;
}

static struct chunk chunk_at(const struct buffer *list, size_t position)
{
	uint64_t entry;

	memcpy(&entry, list->data + position * sizeof(entry), sizeof(entry));
	entry = le64toh(entry);
	return (struct chunk){ .offset = (off_t)(entry >> LENGTH_BITS),
			       .length = entry & ((1U << LENGTH_BITS) - 1) };
}

/*
 * Returns the size of a list's chunks, which may be at most `limit`. They go to the hasher and to
 * `copy`, or without a hasher to `out`.
 */
static off_t read_list(int file, const struct buffer *list, uint64_t limit, struct buffer *out,
		       struct hasher *hasher, int copy)
{
	scoped_free char *bytes = xrealloc(NULL, 1, WINDOW_BYTES);
	size_t count = list->length / sizeof(uint64_t);
	uint64_t total = 0;

	if (list->length % sizeof(uint64_t))
		return fail_with(EBADMSG);
	for (size_t i = 0; i < count;) {
		struct chunk span = chunk_at(list, i++);
		ssize_t got;

		/* Adjacent chunks are read with one call. */
		while (i < count && chunk_at(list, i).offset == span.offset + (off_t)span.length &&
		       span.length + chunk_at(list, i).length <= WINDOW_BYTES)
			span.length += chunk_at(list, i++).length;
		if ((got = read_fully(file, bytes, span.length, span.offset)) < 0)
			return -1;
		total += span.length;
		if (!got || (size_t)got < span.length || total > limit)
			return fail_with(EBADMSG);
		if (hasher)
			hasher_add(hasher, bytes, span.length);
		else
			buffer_add(out, bytes, span.length);
		if (copy >= 0 && file_write_all(copy, bytes, span.length) < 0)
			return -1;
	}
	return (off_t)total;
}

int chunks_read(int dir, const struct buffer *root, int copy, struct hasher *hasher)
{
	scoped_fd int file = file_open_regular(dir, CHUNKS_FILE);
	scoped_buffer list = { 0 };
	struct root_header header;
	off_t size;

	if (file < 0)
		return errno == ENOENT ? fail_with(EBADMSG) : -1;
	if (read_header(&header, root) < 0)
		return -1;
	buffer_add(&list, root->data + sizeof(header), root->length - sizeof(header));
	while (header.depth--) {
		scoped_buffer above = list;

		list = (struct buffer){ 0 };
		if (read_list(file, &above, (header.size / CHUNK_MIN + 1) * sizeof(uint64_t), &list,
			      NULL, -1) < 0)
			return -1;
	}
	if ((size = read_list(file, &list, header.size, NULL, hasher, copy)) < 0)
		return -1;
	return (uint64_t)size == header.size ? 0 : fail_with(EBADMSG);
}
