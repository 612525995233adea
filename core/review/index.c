#include "core/review/index.h"

#include <arpa/inet.h>
#include <sys/mman.h>

#include "core/base/file.h"

#define INDEX_BYTES_MAX (1 << 30)
#define HEADER_BYTES 12
#define STATUS_BYTES 40
#define FLAG_EXTENDED 0x4000
#define NAME_LENGTH_MASK 0xfff

static uint32_t number_at(const char *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	return ntohl(number);
}

/* Returns whether they end just where the file's own hash starts. */
static bool read_extensions(struct index *self, size_t at)
{
	self->link = NULL;
	while (at + 8 + self->hash_bytes <= self->size) {
		size_t length = number_at(self->text + at + 4);

		if (memcmp(self->text + at, "link", 4) == 0 && length >= self->hash_bytes) {
			self->link = self->text + at + 8;
			self->link_bytes = length;
		}
		at += 8 + length;
	}
	return at + self->hash_bytes == self->size;
}

/* The lengths of the names tell a wrong size of hash. */
static bool read_entries(struct index *self, size_t hash_bytes)
{
	const char *text = self->text;
	size_t at = HEADER_BYTES, fixed = STATUS_BYTES + hash_bytes + 2;

	self->hash_bytes = hash_bytes;
	for (self->count = 0; self->count < number_at(text + 8);) {
		size_t flags, name, length;

		if (at + fixed + 2 >= self->size)
			return false;
		flags = number_at(text + at + fixed - 4);
		name = at + fixed + (flags & FLAG_EXTENDED ? 2 : 0);
		length = strnlen(text + name, self->size - name);
		if (name + length == self->size ||
		    MIN(length, NAME_LENGTH_MASK) != (flags & NAME_LENGTH_MASK))
			return false;
		*array_push(self->names, self->count) = text + name;
		at += (name - at + length + 8) & ~7UL;
	}
	return read_extensions(self, at);
}

/* git replaces its index by renaming, so what is mapped stays whole. */
bool index_read(struct index *self, const char *path)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	char *text;

	*self = (struct index){ 0 };
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_size < HEADER_BYTES ||
	    status.st_size > INDEX_BYTES_MAX)
		return false;
	text = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (text == MAP_FAILED)
		return false;
	*self = (struct index){ text, .size = (size_t)status.st_size };
	return memcmp(text, "DIRC", 4) == 0 && (number_at(text + 4) | 1) == 3 &&
	       (read_entries(self, 20) || read_entries(self, 32));
}

char *index_shared_name(const struct index *split)
{
	struct buffer name = { 0 };

	if (!split->link)
		return NULL;
	buffer_add_text(&name, "sharedindex.");
	for (size_t i = 0; i < split->hash_bytes; i++)
		buffer_printf(&name, "%02x", (unsigned char)split->link[i]);
	return buffer_take(&name);
}

static void drop_marked(struct index *shared, uint64_t word, uint64_t marks)
{
	for (uint64_t bit = 0; bit < 64 && word * 64 + bit < shared->count; bit++)
		if (marks >> bit & 1)
			shared->names[word * 64 + bit] = "";
}

static uint64_t word_at(const char *bytes)
{
	return (uint64_t)number_at(bytes) << 32 | number_at(bytes + 4);
}

/* An EWAH bitmap: a marker gives a run of equal words, and how many literal ones follow it. */
bool index_drop_deleted(struct index *shared, const struct index *split)
{
	const char *bitmap = split->link + split->hash_bytes;
	size_t bytes = split->link_bytes - split->hash_bytes;
	uint64_t word = 0, literals = 0;

	if (bytes < 8 || number_at(bitmap + 4) > (bytes - 8) / 8)
		return !bytes;
	for (size_t i = 0; i < number_at(bitmap + 4) && word * 64 < shared->count; i++) {
		uint64_t value = word_at(bitmap + 8 + 8 * i);

		if (literals) {
			literals--;
			drop_marked(shared, word++, value);
			continue;
		}
		for (uint32_t run = (uint32_t)(value >> 1); run && word * 64 < shared->count; run--)
			drop_marked(shared, word++, value & 1 ? UINT64_MAX : 0);
		literals = value >> 33;
	}
	return true;
}

void index_free(struct index *self)
{
	if (self->text)
		munmap(self->text, self->size);
	free(self->names);
}
