#include "core/event/seal.h"

#include <sys/param.h>

#include "core/store/blob.h"
#include "core/util/file.h"

void seal_add(struct seal_list *seals, const char *file, off_t from, off_t to, struct digest digest)
{
	*array_push(seals->items, seals->count) =
		(struct seal){ xstrdup(file), from, to, xstrdup(digest.hex) };
}

void seal_add_whole_file(struct seal_list *seals, int session_dir, const char *file)
{
	scoped_fd int fd = file_open_regular(session_dir, file);
	struct digest digest;
	off_t size;

	if (fd >= 0 && blob_stream(fd, -1, &digest, &size) >= 0)
		seal_add(seals, file, 0, size, digest);
}

bool seal_holds(int session_dir, const struct seal *seal)
{
	scoped_fd int fd = file_open_regular(session_dir, seal->file);
	off_t at = MAX(seal->from, 0), to = seal->to;
	struct hasher *hasher = hasher_new();
	char chunk[65536];
	struct digest digest;

	for (ssize_t got;
	     at < to &&
	     (got = pread(fd, chunk, (size_t)MIN(to - at, (off_t)sizeof(chunk)), at)) > 0;
	     at += got)
		hasher_add(hasher, chunk, (size_t)got);
	digest = hasher_finish(hasher);
	return text_equal(seal->sha256, digest.hex);
}

void seals_free(struct seal_list *seals)
{
	while (seals->count)
		schema_free(seal_schema(), &seals->items[--seals->count]);
	free(seals->items);
	seals->items = NULL;
}
