/* The names in one file of git's index, in version 2 or 3 of gitformat-index(5). */
#ifndef CORE_REVIEW_INDEX_H
#define CORE_REVIEW_INDEX_H

#include <stdbool.h>
#include <stddef.h>

struct index {
	char *text; /* Mapped, or NULL if the file could not be. */
	size_t size, hash_bytes;
	const char **names; /* In a split index, an empty one renews an entry of the shared file. */
	size_t count;
	const char *link; /* What a split index says of that file, or NULL. */
	size_t link_bytes;
};

bool index_read(struct index *, const char *path);  /* Free it even after a failure. */
char *index_shared_name(const struct index *split); /* To free, or NULL if it has none. */
/* Empties the names that the split index has deleted. False if its list of them is damaged. */
bool index_drop_deleted(struct index *shared, const struct index *split);
void index_free(struct index *);

#endif
