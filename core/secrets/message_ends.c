#include "core/secrets/message_ends.h"

#include <sys/param.h>

#define BEFORE_BYTES 512
#define END_BYTES (16 << 10)

static void search_pair(const struct message_ends *self, struct leak_scan *scan, const char *gap)
{
	scoped_buffer text = { 0 };

	buffer_add(&text, self->before.data, self->before.length);
	buffer_add_text(&text, gap);
	buffer_add(&text, self->head.data, self->head.length);
	leak_scan_search(scan, (struct leak_text){ text.data, .length = text.length });
}

/*
 * Leaks are compared by name, because a token at the end of one message would absorb the first word
 * of the next, and so get another hash.
 */
static bool has_name(const struct leak_scan *scan, const char *name)
{
	for (size_t i = 0; i < scan->count; i++)
		if (text_equal(scan->found[i].name, name))
			return true;
	return false;
}

static void find_divided(const struct message_ends *self, struct leak_scan *leaks)
{
	scoped(leak_scan_free) struct leak_scan joined = { leaks->scanner,
							   .values = leaks->values };
	scoped(leak_scan_free) struct leak_scan apart = joined;

	search_pair(self, &joined, "");
	if (joined.count)
		search_pair(self, &apart, "\n!\n"); /* This separator ends every encoding. */
	for (size_t i = 0; i < joined.count; i++)
		if (!joined.found[i].is_placeholder && !has_name(&apart, joined.found[i].name))
			leak_scan_add_unreadable(leaks, joined.found[i].name);
}

static void keep_last(struct buffer *buffer, size_t length)
{
	buffer_consume(buffer, buffer->length - MIN(buffer->length, length));
}

void message_ends_scan(struct message_ends *self, struct leak_scan *leaks, const char *data,
		       size_t length, bool is_last)
{
	size_t for_head = MIN(length, END_BYTES - self->head.length);

	buffer_add(&self->head, data, for_head);
	if (for_head && self->before.length)
		find_divided(self, leaks);
	buffer_add(&self->tail, data + length - MIN(length, END_BYTES), MIN(length, END_BYTES));
	keep_last(&self->tail, END_BYTES);
	if (!is_last)
		return;
	leak_scan_search_end(leaks, self->tail.data, self->tail.length);
	/* The message is also scanned by itself, because a token must start a word. */
	if (self->before.length && self->head.length < END_BYTES)
		leak_scan_search_end(leaks, self->head.data, self->head.length);
	keep_last(&self->tail, BEFORE_BYTES);
	buffer_truncate(&self->head, 0);
	buffer_truncate(&self->before, 0);
	buffer_add(&self->before, buffer_text(&self->tail), self->tail.length);
}

void message_ends_free(struct message_ends *self)
{
	buffer_free(&self->before);
	buffer_free(&self->head);
	buffer_free(&self->tail);
}
