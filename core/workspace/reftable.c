#include "core/workspace/reftable.h"

#include <stdint.h>
#include <string.h>
#include <zlib.h>

#define HEADER_BYTES 24 /* Version 2 has four more, which name the hash. */
#define BLOCK_HEADER_BYTES 4
#define LOG_BLOCK 'g'
/* The footer repeats the header, and ends with these. */
#define FOOTER_FIELDS_BYTES 44
#define LOG_POSITION_FROM_END 20
#define LOG_INDEX_FROM_END 12
#define CHECKSUM_BYTES 4

static uint64_t read_number(const char *data, size_t size)
{
	uint64_t number = 0;

	while (size--)
		number = number << 8 | (unsigned char)*data++;
	return number;
}

/*
 * Appends the edited and recompressed block, or the inflated block if `edit` is NULL. Returns the
 * block's original size in the table, or 0 if it is damaged.
 */
static size_t copy_block(struct buffer *out, const char *block, size_t available,
			 reflog_edit_fn *edit, bool *is_edited)
{
	uLongf length = read_number(block + 1, BLOCK_HEADER_BYTES - 1),
	       packed = compressBound(length);
	uLong used = available - BLOCK_HEADER_BYTES;
	scoped_free char *logs = xcalloc(length + 1, 1);

	if (uncompress2((Bytef *)logs, &length, (const Bytef *)block + BLOCK_HEADER_BYTES, &used) !=
	    Z_OK)
		return 0;
	if (!edit) {
		buffer_add(out, logs, length);
		return BLOCK_HEADER_BYTES + used;
	}
	*is_edited |= edit(logs, length);
	buffer_add(out, block, BLOCK_HEADER_BYTES);
	if (compress((Bytef *)buffer_reserve(out, packed), &packed, (Bytef *)logs, length) != Z_OK)
		return 0;
	buffer_commit(out, packed);
	return BLOCK_HEADER_BYTES + used;
}

/* The blocks have moved, so their index is left out. Git then reads them in order. */
static void add_footer(struct buffer *out, const char *footer, size_t size)
{
	size_t start = out->length;
	uLong checksum;

	buffer_add(out, footer, size - LOG_INDEX_FROM_END);
	buffer_add(out, &(uint64_t){ 0 }, sizeof(uint64_t));
	checksum = crc32(0, (Bytef *)out->data + start, (uInt)(size - CHECKSUM_BYTES));
	for (int i = CHECKSUM_BYTES; i--;)
		buffer_add_byte(out, (int)(checksum >> 8 * i & 0xff));
}

/* Returns whether the function edited a block. */
static int copy_logs(struct buffer *copy, const struct buffer *table, reflog_edit_fn *edit)
{
	size_t header = HEADER_BYTES + (table->length > 4 && table->data[4] == 2 ? 4 : 0);
	size_t footer = header + FOOTER_FIELDS_BYTES, end = table->length - footer, size = 1;
	bool is_edited = false;
	uint64_t at;

	errno = EBADMSG;
	if (table->length < header + footer || memcmp(table->data, "REFT", 4) != 0)
		return -1;
	at = read_number(table->data + table->length - LOG_POSITION_FROM_END, sizeof(at)) ?: header;
	if (at > end)
		return -1;
	buffer_add(copy, table->data, edit ? at : 0);
	for (; size && at + BLOCK_HEADER_BYTES < end && table->data[at] == LOG_BLOCK; at += size)
		size = copy_block(copy, table->data + at, end - at, edit, &is_edited);
	if (size && is_edited)
		add_footer(copy, table->data + end, footer);
	errno = EBADMSG;
	return size ? is_edited : -1;
}

int reftable_edit_logs(struct buffer *table, reflog_edit_fn *edit)
{
	scoped_buffer copy = { 0 };
	int is_edited = copy_logs(&copy, table, edit);

	if (is_edited > 0) {
		buffer_truncate(table, 0);
		buffer_add(table, copy.data, copy.length);
	}
	return MIN(is_edited, 0);
}

int reftable_read_logs(struct buffer *out, const struct buffer *table)
{
	return copy_logs(out, table, NULL);
}
