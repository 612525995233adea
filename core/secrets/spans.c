#include "core/secrets/spans.h"

static bool absorb(struct secret *last, size_t start, size_t end)
{
	if (start < last->offset || start > last->offset + last->length)
		return false;
	last->length = MAX(last->length, end - last->offset);
	return true;
}

void spans_add(struct spans *spans, const char *name, size_t start, size_t end)
{
	if (start < end && !(spans->count && absorb(&spans->finds[spans->count - 1], start, end)))
		*array_push(spans->finds, spans->count) =
			(struct secret){ name, start, end - start };
}

static int by_offset(const void *a, const void *b)
{
	const struct secret *left = a, *right = b;

	return (left->offset > right->offset) - (left->offset < right->offset);
}

void spans_merge(struct spans *spans)
{
	size_t kept = 0;

	array_sort(spans->finds, spans->count, sizeof(*spans->finds), by_offset);
	for (size_t i = 0; i < spans->count; i++) {
		const struct secret find = spans->finds[i];

		if (!kept ||
		    !absorb(&spans->finds[kept - 1], find.offset, find.offset + find.length))
			spans->finds[kept++] = find;
	}
	spans->count = kept;
}

void spans_free(struct spans *spans)
{
	free(spans->finds);
	*spans = (struct spans){ 0 };
}
