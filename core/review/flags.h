/* Flags that mark a change as risky. */
#ifndef CORE_REVIEW_FLAGS_H
#define CORE_REVIEW_FLAGS_H

#include "core/review/change.h"

enum change_flag {
	FLAG_SECRET = 1 << 0,
	FLAG_ESCAPING_LINK = 1 << 1,
	FLAG_RUNS_BY_ITSELF = 1 << 2,
	FLAG_HOST_CHANGED = 1 << 3,
	FLAG_CONFLICT = 1 << 4,
	FLAG_INVISIBLE = 1 << 5,
	FLAG_DEPENDENCIES = 1 << 6,
	FLAG_BUILD_SCRIPT = 1 << 7,
	FLAG_EXECUTABLE = 1 << 8,
	FLAG_BINARY = 1 << 9,
	FLAG_MARKERS = 1 << 10,
	FLAG_AFTER_REJECTION = 1 << 11, /* Set by marks_attach. */
};

/* `apply --all` holds back changes with these flags. They need their exact path or hunk id. */
#define FLAGS_HELD                                                                                 \
	(FLAG_SECRET | FLAG_ESCAPING_LINK | FLAG_RUNS_BY_ITSELF | FLAG_HOST_CHANGED |              \
	 FLAG_MARKERS | FLAG_AFTER_REJECTION)

struct flag_text {
	const char *name, *meaning;
};

extern const struct flag_text flag_texts[]; /* Indexed by bit number, and ends with a NULL name. */

/* Start with a zeroed struct. The rules are loaded for the first change. */
struct flagger {
	struct redactor *secrets;
	struct path_rule *rules;
	size_t count;
};

/* Sets the flags of an open change, all but FLAG_CONFLICT and FLAG_AFTER_REJECTION. */
int flagger_check(struct flagger *, struct change *, const struct overlay *, struct error *);
void flagger_free(struct flagger *);

void flags_add_names(struct buffer *, unsigned int flags); /* "secret, binary". */
json_t *flags_to_json(unsigned int flags);
bool link_escapes(const char *path, const char *target);

#endif
