#include "core/guard/sweep.h"

#include <sys/param.h>

#include "core/base/encoding.h"
#include "core/base/text.h"

#define WINDOW_BYTES (64 << 10)
#define KEY_RUN_MIN 40

/*
 * The rule knows a key's first line alone. With no line of base64 after it, that is a mere mention.
 */
static size_t key_length(const char *key, size_t available)
{
	size_t limit = MIN(available, SWEEP_REACH), run = 0, body_end = 0;
	const char *last = memmem(key, limit, "-----END ", strlen("-----END "));
	const char *close =
		last ? memmem(last + 5, limit - (size_t)(last + 5 - key), "-----", 5) : NULL;

	limit = close ? (size_t)(close + 5 - key) : limit;
	for (size_t at = 0; at < limit; at++) {
		run = base64_digit(key[at]) >= 0 && key[at] != '-' ? run + 1 : 0;
		body_end = run >= KEY_RUN_MIN ? at + 1 : body_end;
	}
	/* So is a template with gaps to fill, as a decoy's is. */
	if (close && memmem(key, limit, "${", 2))
		return 0;
	return body_end && close ? limit : body_end;
}

/* Each find is blanked in a copy, so that the next scan gets past it. */
static void sweep_window(struct sweep *sweep, struct secret_scanner *scanner, const char *data,
			 size_t length, size_t start)
{
	size_t size = MIN(length - start, WINDOW_BYTES + SWEEP_REACH);
	scoped_buffer copy = { 0 };
	struct secret found;

	for (const char *text = data + start; secrets_scan(scanner, text, size, &found);
	     text = copy.data) {
		if (!copy.data)
			buffer_add(&copy, text, size);
		/* A rule that gave up vouches for nothing that follows. */
		found.length = found.length ? found.length : size - found.offset;
		memset(copy.data + found.offset, ' ', found.length);
		found.offset += start;
		if (found.length > 5 && memcmp(data + found.offset, "-----", 5) == 0)
			found.length = key_length(data + found.offset, length - found.offset);
		if (found.length)
			*array_push(sweep->finds, sweep->count) = found;
	}
}

static int by_offset(const void *a, const void *b)
{
	const struct secret *left = a, *right = b;

	return (left->offset > right->offset) - (left->offset < right->offset);
}

void sweep_text(struct sweep *sweep, struct secret_scanner *scanner, const char *data,
		size_t length)
{
	size_t kept = 0;

	for (size_t start = 0; start < length; start += WINDOW_BYTES)
		sweep_window(sweep, scanner, data, length, start);
	array_sort(sweep->finds, sweep->count, sizeof(*sweep->finds), by_offset);
	for (size_t i = 0; i < sweep->count; i++) {
		const struct secret find = sweep->finds[i];
		struct secret *last = kept ? &sweep->finds[kept - 1] : NULL;

		if (last && find.offset < last->offset + last->length)
			last->length = MAX(last->length, find.offset + find.length - last->offset);
		else
			sweep->finds[kept++] = find;
	}
	sweep->count = kept;
}

void sweep_free(struct sweep *sweep)
{
	free(sweep->finds);
	*sweep = (struct sweep){ 0 };
}
