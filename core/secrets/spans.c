#include "core/secrets/spans.h"

static bool absorb(struct secret *last, size_t start, size_t end)
{
	if (start < last->offset || start > last->offset + last->length)
		return false;
	last->length = MAX(last->length, end - last->offset);
	return true;
}

void sweep_add(struct sweep *sweep, const char *name, size_t start, size_t end)
{
	if (start < end && !(sweep->count && absorb(&sweep->finds[sweep->count - 1], start, end)))
		*array_push(sweep->finds, sweep->count) =
			(struct secret){ name, start, end - start };
}

static int by_offset(const void *a, const void *b)
{
	const struct secret *left = a, *right = b;

	return (left->offset > right->offset) - (left->offset < right->offset);
}

void sweep_merge(struct sweep *sweep)
{
	size_t kept = 0;

	array_sort(sweep->finds, sweep->count, sizeof(*sweep->finds), by_offset);
	for (size_t i = 0; i < sweep->count; i++) {
		const struct secret find = sweep->finds[i];

		if (!kept ||
		    !absorb(&sweep->finds[kept - 1], find.offset, find.offset + find.length))
			sweep->finds[kept++] = find;
	}
	sweep->count = kept;
}

void sweep_free(struct sweep *sweep)
{
	free(sweep->finds);
	*sweep = (struct sweep){ 0 };
}
