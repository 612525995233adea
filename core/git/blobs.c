#include "core/git/blobs.h"

#define BATCH_BYTES (64 << 20)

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
