#include "core/store/blob.h"

#include <stdio.h>
#include <sys/mman.h>

#include "core/store/chunks.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/util/text.h"

#define READ_BYTES 65536
#define PLAIN_MAX 16384		 /* Up to this size, deduplication would save very little. */
#define IN_MEMORY_MAX (32 << 20) /* A larger blob is assembled in a temporary file. */
#define SYNC_EACH_MAX 256	 /* With more files, one sync of the file system is quicker. */
#define ROOT_SUFFIX ".root"
#define BLOB_PATH_MAX (sizeof(BLOB_DIRECTORY "/" ROOT_SUFFIX) + HASH_LENGTH)
#define PLAIN_PATH(digest) blob_path((char[BLOB_PATH_MAX]){ 0 }, digest, "")
#define ROOT_PATH(digest) blob_path((char[BLOB_PATH_MAX]){ 0 }, digest, ROOT_SUFFIX)

int blob_stream(int fd, int copy, struct digest *digest, off_t *size)
{
	struct hasher *hasher = hasher_new();
	struct stat status;
	char bytes[READ_BYTES];
	ssize_t length;

	/*
	 * Reading stops at the initial size, because a writer could keep the file growing forever.
	 */
	length = fstat(fd, &status);
	*size = 0;
	while (length >= 0 &&
	       (length = TEMP_FAILURE_RETRY(
			pread(fd, bytes, (size_t)MIN((off_t)sizeof(bytes), status.st_size - *size),
			      *size))) > 0 &&
	       (copy < 0 || file_write_all(copy, bytes, (size_t)length) == 0)) {
		hasher_add(hasher, bytes, (size_t)length);
		*size += length;
		if (*size >= (1 << 20))
			progress_report(copy < 0 ? "reading a large file, MiB"
						 : "copying a large file, MiB",
					(uint64_t)*size >> 20, (uint64_t)status.st_size >> 20);
	}
	*digest = hasher_finish(hasher);
	return length ? -1 : 0;
}

static const char *blob_path(char out[BLOB_PATH_MAX], const struct digest *digest,
			     const char *suffix)
{
	snprintf(out, BLOB_PATH_MAX, BLOB_DIRECTORY "/%s%s", digest->hex, suffix);
	return out;
}

static int store_failed(struct error *err)
{
	return error_errno(err, "save a copy in the session directory");
}

static bool has_content(int dir, const char *path, const void *data, size_t length)
{
	scoped_fd int fd = file_open_regular(dir, path);
	char found[PLAIN_MAX + 1];

	return fd >= 0 && read(fd, found, sizeof(found)) == (ssize_t)length &&
	       (!length || memcmp(found, data, length) == 0);
}

/*
 * Writes directly to the final name, which is twice as fast as renaming a temporary file. A crash
 * can leave a partial file, but readers check the digest.
 */
static bool store_in_place(int dir, const char *path, const void *data, size_t length)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (fd < 0 && errno == ENOENT &&
	    (mkdirat(dir, BLOB_DIRECTORY, 0700) == 0 || errno == EEXIST))
		fd = file_open_beneath(dir, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	/*
	 * An equal copy is kept, because renaming over a file makes ext4 flush the new one at once.
	 */
	if (fd < 0)
		return errno == EEXIST && has_content(dir, path, data, length);
	return file_write_all(fd, data, length) == 0 && close(take_fd(&fd)) == 0;
}

static int replace(int dir, const char *path, const void *data, size_t length, struct error *err)
{
	if (file_replace(dir, path, data, length, err) == 0)
		return 0;
	errno = err->code;
	return store_failed(err);
}

static int store_chunked(int dir, const struct chunk_source *source, struct digest *digest,
			 off_t *size, struct error *err)
{
	scoped_fd int blobs = file_make_dirs(dir, BLOB_DIRECTORY, 0700);
	scoped_buffer root = { 0 };
	bool has_plain;

	if (blobs < 0 || chunks_write(blobs, source, &root, digest, size) < 0)
		return store_failed(err);
	has_plain = file_exists(dir, PLAIN_PATH(digest));
	if (!has_plain && store_in_place(dir, ROOT_PATH(digest), root.data, root.length))
		return 0;
	/*
	 * An intact blob is kept, because it may be on disk already while the new chunks are not.
	 */
	if (blob_exists(dir, digest))
		return 0;
	if (replace(dir, ROOT_PATH(digest), root.data, root.length, err) < 0)
		return -1;
	return has_plain && unlinkat(dir, PLAIN_PATH(digest), 0) < 0 && errno != ENOENT
		       ? store_failed(err)
		       : 0;
}

int blob_store(int dir, const void *data, size_t length, struct digest *digest, struct error *err)
{
	off_t size;

	if (length > PLAIN_MAX)
		return store_chunked(dir, &(struct chunk_source){ data, -1, (off_t)length }, digest,
				     &size, err);
	*digest = hash_bytes(data, length);
	return store_in_place(dir, PLAIN_PATH(digest), data, length)
		       ? 0
		       : replace(dir, PLAIN_PATH(digest), data, length, err);
}

int blob_store_fd(int dir, int source, struct digest *digest, off_t *size, struct error *err)
{
	char bytes[PLAIN_MAX];
	struct stat status;

	if (fstat(source, &status) < 0)
		return store_failed(err);
	if (status.st_size > PLAIN_MAX ||
	    pread(source, bytes, (size_t)status.st_size, 0) != status.st_size)
		return store_chunked(dir, &(struct chunk_source){ NULL, source, status.st_size },
				     digest, size, err);
	*size = status.st_size;
	return blob_store(dir, bytes, (size_t)*size, digest, err);
}

static int read_failed(const struct digest *digest, struct error *err)
{
	int code = errno;

	if (code != ENOENT && code != EBADMSG)
		return error_errno(err, "copy from " BLOB_DIRECTORY "/%s", digest->hex);
	error_describe(err, code, "the saved copy " BLOB_DIRECTORY "/%s is %s", digest->hex,
		       code == ENOENT ? "missing" : "damaged");
	return -1;
}

/* Returns the size, or fails with EBADMSG if the digests differ. */
static off_t size_if_intact(off_t size, const struct digest *found, const struct digest *digest)
{
	if (text_equal(found->hex, digest->hex))
		return size;
	errno = EBADMSG;
	return -1;
}

static off_t copy_plain(int fd, const struct digest *digest, int copy)
{
	struct digest found;
	off_t size;

	return blob_stream(fd, copy, &found, &size) < 0 ? -1 : size_if_intact(size, &found, digest);
}

static int read_root(int dir, const struct digest *digest, struct buffer *root)
{
	if (file_read_regular(dir, ROOT_PATH(digest), root, CHUNKS_ROOT_MAX) == 0)
		return 0;
	errno = errno == EFBIG ? EBADMSG : errno;
	return -1;
}

static off_t copy_chunked(int dir, const struct buffer *root, const struct digest *digest, int copy)
{
	scoped_fd int blobs = file_open_beneath(dir, BLOB_DIRECTORY, O_PATH | O_DIRECTORY, 0);
	struct hasher *hasher = hasher_new();
	int result = blobs < 0 ? -1 : chunks_read(blobs, root, copy, hasher);
	const struct digest found = hasher_finish(hasher);

	return result < 0 ? -1 : size_if_intact(chunks_size(root), &found, digest);
}

off_t blob_copy(int dir, const struct digest *digest, int copy, struct error *err)
{
	scoped_fd int plain = file_open_regular(dir, PLAIN_PATH(digest));
	scoped_buffer root = { 0 };
	off_t size = -1;

	if (plain >= 0)
		size = copy_plain(plain, digest, copy);
	else if (errno == ENOENT && read_root(dir, digest, &root) == 0)
		size = copy_chunked(dir, &root, digest, copy);
	return size < 0 ? read_failed(digest, err) : size;
}

static int open_temporary(int dir, off_t size)
{
	int fd = size > IN_MEMORY_MAX ? openat(dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;

	return fd >= 0 ? fd : memfd_create("blob", MFD_CLOEXEC);
}

int blob_open(int dir, const struct digest *digest, struct error *err)
{
	scoped_fd int fd = file_open_regular(dir, PLAIN_PATH(digest));
	scoped_buffer root = { 0 };

	if (fd >= 0)
		return copy_plain(fd, digest, -1) < 0 ? read_failed(digest, err) : take_fd(&fd);
	if (errno != ENOENT || read_root(dir, digest, &root) < 0 ||
	    (fd = open_temporary(dir, chunks_size(&root))) < 0 ||
	    copy_chunked(dir, &root, digest, fd) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return read_failed(digest, err);
	return take_fd(&fd);
}

bool blob_exists(int dir, const struct digest *digest)
{
	struct error unused;

	return blob_copy(dir, digest, -1, &unused) >= 0;
}

bool blob_is_listed(int dir, const struct digest *digest)
{
	return file_exists(dir, PLAIN_PATH(digest)) || file_exists(dir, ROOT_PATH(digest));
}

/* Returns whether the file is there, and notes a failure in *code. */
static bool sync_if_present(int dir, const char *path, int *code)
{
	if (file_sync(dir, path) == 0)
		return true;
	if (errno != ENOENT)
		*code = errno;
	return errno != ENOENT;
}

static int sync_each(int dir, const struct digest *digests, size_t count)
{
	bool has_chunks = false;
	int code = 0;

	for (size_t i = 0; i < count; i++)
		if (!sync_if_present(dir, PLAIN_PATH(&digests[i]), &code))
			has_chunks |= sync_if_present(dir, ROOT_PATH(&digests[i]), &code);
	if (has_chunks)
		sync_if_present(dir, BLOB_DIRECTORY "/" CHUNKS_FILE, &code);
	sync_if_present(dir, BLOB_DIRECTORY, &code);
	sync_if_present(dir, "", &code);
	errno = code;
	return code ? -1 : 0;
}

int blob_sync(int dir, const struct digest *digests, size_t count, struct error *err)
{
	return (count > SYNC_EACH_MAX ? file_sync_system(dir, "")
				      : sync_each(dir, digests, count)) < 0
		       ? error_errno(err, "sync the session's saved copies")
		       : 0;
}

void blob_share_chunks(int from_dir, int to_dir)
{
	scoped_fd int from = file_open_beneath(from_dir, BLOB_DIRECTORY, O_PATH | O_DIRECTORY, 0);
	scoped_fd int to = file_make_dirs(to_dir, BLOB_DIRECTORY, 0700);
	int ignored UNUSED;

	if (linkat(from, CHUNKS_FILE, to, CHUNKS_FILE, 0) == 0)
		ignored = linkat(from, CHUNKS_INDEX_FILE, to, CHUNKS_INDEX_FILE, 0);
}

/* An I/O error does not prove that the blob is damaged. */
static bool is_damaged(int dir, const char *name)
{
	struct digest digest = { 0 };
	struct error err;

	if (text_equal(name, CHUNKS_FILE) || text_equal(name, CHUNKS_INDEX_FILE))
		return false;
	snprintf(digest.hex, sizeof(digest.hex), "%s", name);
	if (!hash_is_digest(digest.hex) ||
	    (name[HASH_LENGTH] && !text_equal(name + HASH_LENGTH, ROOT_SUFFIX)))
		return true;
	return blob_copy(dir, &digest, -1, &err) < 0 && err.code == EBADMSG;
}

/* A plain file sorts before a root of the same digest, which it hides until it is removed. */
void blob_drop_damaged(int dir)
{
	scoped_strlist names = { 0 };

	file_list(dir, BLOB_DIRECTORY, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(BLOB_DIRECTORY, names.items[i]);

		if (is_damaged(dir, names.items[i]))
			unlinkat(dir, path, 0);
	}
}
