/*
 * Compares what a session was granted with what it used, and ranks its riskiest actions. None of
 * the text is escaped.
 */
#ifndef CORE_DETECT_CAPABILITIES_H
#define CORE_DETECT_CAPABILITIES_H

#include "core/detect/risk.h"

#define RISKIEST_MAX 10

enum capability_kind {
	CAPABILITY_COMMANDS,
	CAPABILITY_PATHS,
	CAPABILITY_HOSTS,
	CAPABILITY_TOOLS,
	CAPABILITY_CREDENTIALS,
	CAPABILITY_KINDS
};
extern const char *const capability_names[];

struct capability {
	enum capability_kind kind;
	char *granted;
	char *place;   /* The path of a mount, or NULL. */
	char *warning; /* For a socket that gives control of the host. Else NULL. */
	uint64_t uses;
	struct strlist used; /* The first few programs, paths or hosts. */
	bool has_more;
};

struct rated_event {
	int64_t seq;
	char *text;
	struct risk risk;
};

struct capabilities {
	struct capability **items;
	size_t count;
	struct rated_event riskiest[RISKIEST_MAX]; /* The first is the session's rating. */
	size_t riskiest_count;
	struct table index;
	char *home, *workspace;
};

typedef void rated_fn(void *context, const struct rated_event *);

/*
 * Reads the journal, and takes the alerts from the timeline. If `each` is not NULL, it is called
 * for every action.
 */
int capabilities_read(struct capabilities *, int session_dir, const struct timeline *,
		      rated_fn *each, void *context, struct error *);
/* "3 times: make, cc", or "not used". */
void capability_add_use(struct buffer *, const struct capability *);
void capabilities_free(struct capabilities *);
#define scoped_capabilities scoped(capabilities_free) struct capabilities

#endif
