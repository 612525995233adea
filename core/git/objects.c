#include "core/git/objects.h"

#include <arpa/inet.h>

#include "core/git/state.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define PACK_COUNT_OFFSET 8
#define BATCH_BYTES (64 << 20)

char *scratch_make(int root, struct error *err)
{
	char random[17], *path;
	scoped_fd int made = -1;

	hash_random(random, sizeof(random) - 1);
	path = xasprintf("/dev/shm/.fumehood-%s", random);
	made = file_make_dirs(root, path, 0700);
	if (made >= 0)
		return path;
	error_errno(err, "make %s in the jail", path);
	free(path);
	return NULL;
}

void scratch_remove(int root, const char *path)
{
	scoped_fd int parent = path ? file_open_parent(root, path + 1) : -1;
	struct error unused;

	if (parent >= 0)
		file_remove_tree(parent, path_base(path), &unused);
}

void repo_with_quarantine(struct repo *out, const struct repo *repo, const char *directory,
			  const char *objects)
{
	scoped_buffer variable = { 0 };

	/* The variable is a colon-separated list, so the path has to be quoted. */
	buffer_add_text(&variable, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
	for (const unsigned char *at = (const unsigned char *)objects; *at; at++)
		buffer_printf(&variable, *at < ' ' || *at == '"' || *at == '\\' ? "\\%03o" : "%c",
			      *at);
	buffer_add_byte(&variable, '"');
	*out = repo_with(repo, "GIT_OBJECT_DIRECTORY", directory);
	out->is_writable = true;
	strlist_add(&out->variables, variable.data);
}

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
	/* A partial clone may lack objects, which git normally fetches on demand. */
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

/* Parses "ID blob SIZE", and ends the line after the id. */
static bool parse_header(char *line, uint64_t size_max, uint64_t *size)
{
	char *type = strstr(line, " blob ");

	if (!type)
		return false;
	*type = '\0';
	return text_number(type + strlen(" blob "), size_max, size);
}

/* `cat-file --batch` prints a header line, the content, and a newline. */
static int read_batch(const struct repo *repo, const struct buffer *ids, repo_blob_fn *take,
		      void *context, struct error *err)
{
	scoped_buffer output = { 0 };
	size_t at = 0;
	uint64_t size;

	if (ids->length && repo_run(repo, GIT("cat-file", "--batch"), ids, &output, err) < 0)
		return -1;
	for (char *id; (id = repo_next_field(&output, &at, '\n')); at += size + 1) {
		if (!parse_header(id, output.length - at, &size) || at + size == output.length)
			return error_set(err, "git could not read the blob %.64s", id);
		if (take(context, id, output.data + at, size, err) < 0)
			return -1;
	}
	return 0;
}

int repo_read_blobs(const struct repo *repo, const struct strlist *ids, size_t size_max,
		    repo_blob_fn *take, void *context, struct error *err)
{
	scoped_buffer batch = { 0 }, headers = { 0 };
	uint64_t size, total = 0;
	size_t at = 0;

	for (size_t i = 0; i < ids->count; i++)
		buffer_printf(&batch, "%s\n", ids->items[i]);
	if (ids->count &&
	    repo_run(repo, GIT("cat-file", "--batch-check"), &batch, &headers, err) < 0)
		return -1;
	buffer_truncate(&batch, 0);
	for (char *id; (id = repo_next_field(&headers, &at, '\n'));) {
		if (!parse_header(id, size_max, &size))
			continue;
		buffer_printf(&batch, "%s\n", id);
		if ((total += size) < BATCH_BYTES)
			continue;
		if (read_batch(repo, &batch, take, context, err) < 0)
			return -1;
		buffer_truncate(&batch, 0);
		total = 0;
	}
	return read_batch(repo, &batch, take, context, err);
}
