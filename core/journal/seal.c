#include "core/journal/seal.h"

#include <sys/param.h>

#include "core/base/file.h"
#include "core/store/blob.h"

json_t *seal_new(const char *file, off_t from, off_t to, struct digest digest)
{
	return json_pack("{ss sI sI ss}", "file", file, "from", (json_int_t)from, "to",
			 (json_int_t)to, "sha256", digest.hex);
}

json_t *seal_whole_file(int session_dir, const char *file)
{
	scoped_fd int fd = file_open_regular(session_dir, file);
	struct digest digest;
	off_t size;

	return fd < 0 || blob_stream(fd, -1, &digest, &size) < 0 ? NULL
								 : seal_new(file, 0, size, digest);
}

bool seal_holds(int session_dir, const json_t *seal)
{
	scoped_fd int fd = file_open_regular(session_dir, field_text(seal, "file"));
	off_t at = MAX(field_number(seal, "from"), 0), to = field_number(seal, "to");
	struct hasher *hasher = hasher_new();
	char chunk[65536];
	struct digest digest;

	for (ssize_t got;
	     at < to &&
	     (got = pread(fd, chunk, (size_t)MIN(to - at, (off_t)sizeof(chunk)), at)) > 0;
	     at += got)
		hasher_add(hasher, chunk, (size_t)got);
	digest = hasher_finish(hasher);
	return field_is(seal, "sha256", digest.hex);
}
