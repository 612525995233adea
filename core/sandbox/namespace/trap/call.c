#include "core/sandbox/namespace/trap/call.h"

#include <sys/uio.h>

/* The kernel's own limits for an exec. */
#define ARGUMENT_MAX (128 << 10)
#define ARGV_MAX (6 << 20)

/* Reads whole pages, since a string may end just before one that is not mapped. */
static const char *page_from(struct trapped_call *call, uint64_t address, size_t *available)
{
	uint64_t start = address & ~(uint64_t)(CALL_PAGE - 1);
	const struct iovec local = { call->page, CALL_PAGE };
	const struct iovec remote = { (void *)(uintptr_t)start, CALL_PAGE };

	if (call->page_address != start + 1) {
		call->page_address = 0;
		if (process_vm_readv(call->thread, &local, 1, &remote, 1, 0) != CALL_PAGE)
			return NULL;
		call->page_address = start + 1;
	}
	*available = CALL_PAGE - (address - start);
	return call->page + (address - start);
}

int call_read(struct trapped_call *call, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, available; done < size; done += available) {
		const char *bytes = page_from(call, address + done, &available);

		if (!bytes)
			return -1;
		memcpy((char *)out + done, bytes, MIN(available, size - done));
	}
	return 0;
}

static char *read_text(struct trapped_call *call, uint64_t address, size_t limit, int too_long)
{
	scoped_buffer text = { 0 };

	for (;;) {
		size_t available, length;
		const char *bytes = page_from(call, address + text.length, &available);

		if (!bytes)
			return NULL;
		length = strnlen(bytes, available);
		buffer_add(&text, bytes, length);
		if (text.length >= limit) {
			errno = too_long;
			return NULL;
		}
		if (length < available)
			return buffer_take(&text);
	}
}

char *call_read_path(struct trapped_call *call, uint64_t address)
{
	return read_text(call, address, PATH_MAX, ENAMETOOLONG);
}

int call_read_argv(struct trapped_call *call, uint64_t address, struct strlist *out)
{
	scoped_free uint64_t *pointers = NULL;
	size_t count = 0, total = 0;

	/*
	 * The pointers are read first, so that the one cached page is not replaced for every word.
	 */
	for (uint64_t pointer = 0; address && total <= ARGV_MAX; total += sizeof(pointer)) {
		if (call_read(call, address + total, &pointer, sizeof(pointer)) < 0)
			return -1;
		if (!pointer)
			break;
		*array_push(pointers, count) = pointer;
	}
	for (size_t i = 0; i < count && total <= ARGV_MAX; i++) {
		char *word = read_text(call, pointers[i], ARGUMENT_MAX, E2BIG);

		if (!word)
			return -1;
		total += strlen(word) + 1;
		strlist_adopt(out, word);
	}
	errno = E2BIG;
	return total > ARGV_MAX ? -1 : 0;
}
