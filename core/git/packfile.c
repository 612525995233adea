#include "core/git/packfile.h"

/* EVP would read OpenSSL's configuration and load providers. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <endian.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <sys/mman.h>

#include "core/util/file.h"

#define VERSION_2 "\377tOc\0\0\0\2"
#define FANOUT_BYTES 1024 /* Its last number is the count of objects. */

static struct digest to_id(const unsigned char *bytes, size_t digits)
{
	struct digest id = { 0 };

	for (size_t i = 0; i < digits; i++)
		id.hex[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return id;
}

int pack_index_open(struct pack_index *self, int dir, const char *path, size_t digits)
{
	scoped_fd int fd = file_open_regular(dir, path);
	struct stat status;
	size_t header, start;
	uint32_t count;
	void *data;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	errno = EBADMSG;
	if (status.st_size < FANOUT_BYTES + SHA1_DIGITS ||
	    (data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)) ==
		    MAP_FAILED)
		return -1;
	*self = (struct pack_index){ data, .size = (size_t)status.st_size, .id_bytes = digits / 2 };
	/* Version 1 has no header, and has an offset before each id. */
	header = memcmp(data, VERSION_2, sizeof(VERSION_2) - 1) == 0 ? sizeof(VERSION_2) - 1 : 0;
	self->stride = self->id_bytes + (header ? 0 : sizeof(count));
	start = FANOUT_BYTES + (header ? header : sizeof(count));
	memcpy(&count, self->data + header + FANOUT_BYTES - sizeof(count), sizeof(count));
	self->count = be32toh(count);
	self->ids = self->data + start;
	return self->count > (self->size - start) / self->stride ? -1 : 0;
}

struct digest pack_index_id(const struct pack_index *self, size_t position)
{
	return to_id(self->ids + position * self->stride, 2 * self->id_bytes);
}

bool pack_index_has(const struct pack_index *self, const char *id)
{
	for (size_t low = 0, high = self->count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		const struct digest there = pack_index_id(self, middle);
		const int order = strcmp(there.hex, id);

		if (!order)
			return true;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

void pack_index_close(struct pack_index *self)
{
	if (self->data)
		munmap(self->data, self->size);
	*self = (struct pack_index){ 0 };
}

int git_blob_id(struct digest *out, int fd, off_t size, size_t digits)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];
	char block[1 << 15];
	ssize_t length = snprintf(block, sizeof(block), "blob %lld", (long long)size) + 1;
	SHA256_CTX sha256;
	SHA_CTX sha1;

	SHA1_Init(&sha1);
	SHA256_Init(&sha256);
	for (; length > 0; length = fd < 0 ? 0 : TEMP_FAILURE_RETRY(read(fd, block, sizeof(block))))
		if (digits == SHA1_DIGITS)
			SHA1_Update(&sha1, block, (size_t)length);
		else
			SHA256_Update(&sha256, block, (size_t)length);
	if (digits == SHA1_DIGITS)
		SHA1_Final(bytes, &sha1);
	else
		SHA256_Final(bytes, &sha256);
	*out = to_id(bytes, digits);
	return length < 0 ? -1 : 0;
}
