/* What the user accepted and rejected, by hunk id: a mark lapses when its hunk changes. */
#ifndef CORE_REVIEW_MARKS_H
#define CORE_REVIEW_MARKS_H

#include "core/review/change.h"

struct marks {
	struct table by_id;
	bool unsaved;
};

int marks_load(struct marks *, const struct session *, struct error *);
int marks_save(struct marks *, const struct session *, struct error *); /* If any changed. */
void marks_attach(const struct marks *, struct change *); /* Points its hunks at theirs. */
/* Marks some lines of a hunk, as struct hunk numbers them. SIZE_MAX is all from `first` on. */
void marks_set(struct marks *, struct hunk *, size_t first, size_t count, char mark);
void marks_free(struct marks *);

#endif
