#include "core/git/transfer.h"

#include <arpa/inet.h>
#include <fcntl.h>

#include "core/git/state.h"
#include "core/util/file.h"

#define PACK_COUNT_OFFSET 8

int transfer_objects(const struct repo *to, const struct repo *from, const struct strlist *wanted,
		     const struct strlist *known, bool is_checked, int scratch, struct error *err)
{
	scoped_fd int pack = openat(scratch, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	scoped_fd int input = -1;
	scoped_strlist shared = { 0 };
	scoped_buffer revisions = { 0 };
	uint32_t count;

	if (!wanted->count)
		return 0;
	if (repo_filter_present(&shared, from, known, err) < 0)
		return -1;
	for (size_t i = 0; i < wanted->count; i++)
		buffer_printf(&revisions, "%s\n", wanted->items[i]);
	for (size_t i = 0; i < shared.count; i++)
		buffer_printf(&revisions, "^%s\n", shared.items[i]);
	if (pack < 0 || (input = file_from_bytes(revisions.data, revisions.length)) < 0)
		return error_errno(err, "make a file for git's objects");
	/* A partial clone lacks objects that it would fetch when they are needed. */
	if (repo_stream(from,
			GIT("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset",
			    "--missing=allow-promisor"),
			input, pack, err) < 0)
		return -1;
	if (pread(pack, &count, sizeof(count), PACK_COUNT_OFFSET) != sizeof(count) ||
	    lseek(pack, 0, SEEK_SET) < 0)
		return error_set(err, "git pack-objects wrote no pack");
	if (!ntohl(count))
		return 0;
	return repo_stream(to,
			   is_checked ? GIT("index-pack", "--stdin", "--strict")
				      : GIT("index-pack", "--stdin"),
			   pack, -1, err);
}
