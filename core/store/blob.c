#include "core/store/blob.h"

#include <stdio.h>

#include "core/base/file.h"
#include "core/base/progress.h"
#include "core/base/text.h"

#define BLOB_PATH_MAX (sizeof(BLOB_FOLDER "/") + HASH_LENGTH)
#define CHUNK_BYTES 65536

int blob_stream(int fd, int copy, struct digest *digest, off_t *size)
{
	struct hasher *hasher = hasher_new();
	struct stat status;
	char chunk[CHUNK_BYTES];
	ssize_t length;

	/* It stops at the size that the file had, since a writer could stay ahead for ever. */
	length = fstat(fd, &status);
	*size = 0;
	while (length >= 0 &&
	       (length = TEMP_FAILURE_RETRY(
			pread(fd, chunk, (size_t)MIN((off_t)sizeof(chunk), status.st_size - *size),
			      *size))) > 0 &&
	       (copy < 0 || file_write_all(copy, chunk, (size_t)length) == 0)) {
		hasher_add(hasher, chunk, (size_t)length);
		*size += length;
		if (*size >= (1 << 20))
			progress_report(copy < 0 ? "reading a large file, MiB"
						 : "copying a large file, MiB",
					(uint64_t)*size >> 20, (uint64_t)status.st_size >> 20);
	}
	*digest = hasher_finish(hasher);
	return length ? -1 : 0;
}

static const char *blob_path(char out[BLOB_PATH_MAX], const struct digest *digest)
{
	snprintf(out, BLOB_PATH_MAX, BLOB_FOLDER "/%s", digest->hex);
	return out;
}

static int open_draft(int dir, char name[BLOB_PATH_MAX])
{
	int fd;

	snprintf(name, BLOB_PATH_MAX, BLOB_FOLDER "/draft-%d", gettid());
	fd = file_open_beneath(dir, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 && errno == ENOENT && (mkdirat(dir, BLOB_FOLDER, 0700) == 0 || errno == EEXIST))
		fd = file_open_beneath(dir, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	return fd;
}

static int publish(int dir, int *fd, bool written, const char *draft, const struct digest *digest,
		   struct error *err)
{
	char path[BLOB_PATH_MAX];

	if (written && close(take_fd(fd)) == 0 &&
	    renameat(dir, draft, dir, blob_path(path, digest)) == 0)
		return 0;
	error_errno(err, "save a copy in the session folder");
	unlinkat(dir, draft, 0);
	return -1;
}

static int store_stream(int dir, int source, struct digest *digest, off_t *size, struct error *err)
{
	char draft[BLOB_PATH_MAX];
	scoped_fd int fd = open_draft(dir, draft);
	bool written = fd >= 0 && blob_stream(source, fd, digest, size) == 0;

	return publish(dir, &fd, written, draft, digest, err);
}

int blob_store_fd(int dir, int source, struct digest *digest, off_t *size, struct error *err)
{
	char chunk[CHUNK_BYTES];
	struct stat status;

	if (fstat(source, &status) < 0 || status.st_size > CHUNK_BYTES ||
	    pread(source, chunk, (size_t)status.st_size, 0) != status.st_size)
		return store_stream(dir, source, digest, size, err);
	*size = status.st_size;
	return blob_store(dir, chunk, (size_t)*size, digest, err);
}

static bool holds(int dir, const char *path, const void *data, size_t length)
{
	scoped_fd int fd = file_open_regular(dir, path);
	char found[CHUNK_BYTES + 1];

	return fd >= 0 && read(fd, found, sizeof(found)) == (ssize_t)length &&
	       (!length || memcmp(found, data, length) == 0);
}

/* A draft and its rename cost twice as much. blob_exists sees through what a kill leaves. */
static bool store_in_place(int dir, const void *data, size_t length, const struct digest *digest)
{
	char path[BLOB_PATH_MAX];
	scoped_fd int fd =
		file_open_beneath(dir, blob_path(path, digest), O_WRONLY | O_CREAT | O_EXCL, 0600);

	/* Renaming over an equal copy would have ext4 write the new one out at once. */
	if (fd < 0)
		return errno == EEXIST && holds(dir, path, data, length);
	return file_write_all(fd, data, length) == 0 && close(take_fd(&fd)) == 0;
}

int blob_store(int dir, const void *data, size_t length, struct digest *digest, struct error *err)
{
	char draft[BLOB_PATH_MAX];
	scoped_fd int fd = -1;

	*digest = hash_bytes(data, length);
	if (length <= CHUNK_BYTES && store_in_place(dir, data, length, digest))
		return 0;
	fd = open_draft(dir, draft);
	return publish(dir, &fd, fd >= 0 && file_write_all(fd, data, length) == 0, draft, digest,
		       err);
}

bool blob_exists(int dir, const struct digest *digest)
{
	char path[BLOB_PATH_MAX];
	scoped_fd int fd = file_open_regular(dir, blob_path(path, digest));
	struct digest found;
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 &&
	       (status.st_size >= CHUNK_BYTES ||
		(blob_stream(fd, -1, &found, &status.st_size) == 0 &&
		 text_equal(found.hex, digest->hex)));
}

int blob_open(int dir, const struct digest *digest, struct error *err)
{
	char path[BLOB_PATH_MAX];
	int fd = file_open_regular(dir, blob_path(path, digest));

	return fd < 0 ? error_errno(err, "open the saved copy %s", path) : fd;
}
