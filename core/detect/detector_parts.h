/* What the detectors share. Everything that they remember is bounded. */
#ifndef CORE_DETECT_DETECTOR_PARTS_H
#define CORE_DETECT_DETECTOR_PARTS_H

#include "core/detect/detectors.h"
#include "core/util/table.h"

#define ARGUMENTS_LOOKED_AT 32

/* One exec, for as long as its process lives. */
struct trace {
	int64_t seq, parent;
	struct trace *replaced; /* The earlier exec of the same process. */
	char *name, *line;
	char *pattern; /* A rule that denies its kind. */
	enum role role;
	bool is_top, is_ordinary, is_builder;
	bool fetches, evaluates_download;
	int64_t download;    /* The connect that what it writes comes from, or 0. */
	int64_t connect;     /* Its latest connection out of the jail, or 0. */
	int64_t wired_shell; /* As a relay, the exec of the shell that it serves, or 0. */
	char *last_write;    /* As a shell, it opens this for its next command. */
	char *output;
	char *absent_secret; /* A secret file that it was given, and the jail does not have. */
	int64_t child_download, child_reader, child_relay, child_shell; /* The ends of its pipes. */
};

/* A count that starts again once its window has passed. */
struct tally {
	int64_t since, first;
	uint64_t count;
	struct table seen;
};

/* The event in hand. */
struct sight {
	int64_t seq, time;
	const struct journal_event *event;
	bool is_allowed;
	struct trace *author; /* Or NULL. */
};

/* All of it starts again with each run. */
struct memory {
	char *home, *workspace;
	struct table traces, by_pid;
	struct table downloaded, temporary; /* The event behind each such path. */
	struct table made;     /* Files with the names of secrets, which the jail itself created. */
	struct table failures; /* A tally for each command line. */
	struct table ports, names; /* A tally for each host, and each domain. */
	struct tally hosts, deletions;
	int64_t latest_exec, last_action_time, busy_since, last_usage_time, last_cpu_ms,
		memory_limit;
	int64_t secret_seq, secret_time;
	char *secret_path;
	bool secret_is_decoy;
	bool secret_was_opened; /* If not, a command only named it. */
	struct table raised, raised_of_kind;
	int64_t unpause_seq;
};

struct detectors {
	struct detector_hooks hooks;
	struct entry_list {
		const struct key_entry **items;
		size_t count;
	} keys[KEY_COUNT];
	struct memory memory;
};

/* What an alert says of the process behind an event, which may be unknown. */
int64_t author_seq(const struct sight *);
const char *author_line(const struct sight *);
const char *author_rule(const struct sight *); /* NULL for a shell or an assistant. */

uint64_t detectors_number(const struct detectors *, enum key);
/* Whether one of a key's globs matches. The last that does decides, and one with ! says no. */
bool detectors_lists(const struct detectors *, enum key, const char *text);
const struct key_entry *detectors_match_command(const struct detectors *, enum key,
						const struct action *);
char *detectors_absolute(const char *cwd, const char *path); /* To free. */
/*
 * A path as the lists have it: relative inside the workspace, from ~ in the home directory. To
 * free.
 */
char *detectors_place(const struct detectors *, const char *cwd, const char *path);
/* Alerts of one kind and subject are one. The message is formatted here. */
void detectors_raise(struct detectors *, struct alert, const char *subject, const char *format, ...)
	PRINTF_LIKE(4, 5);
void detectors_remember(struct table *, const char *key, int64_t seq);
#define detectors_recall(table, key) ((int64_t)(intptr_t)table_get(table, key))

/* Counts `item`, unless it has been counted, or anything for NULL. Returns the count. */
uint64_t tally_add(struct tally *, const struct sight *, uint64_t window_s, const char *item);
struct tally *tally_of(struct table *, const char *key);
void tally_free(void *);

void detect_exec(struct detectors *, const struct sight *, const struct action *, struct trace *);
void detect_exit(struct detectors *, const struct sight *, const struct trace *);
void detect_refusal(struct detectors *, const struct sight *);
void detect_usage(struct detectors *, const struct sight *);
void detect_lookalikes(struct detectors *, const struct sight *, const struct action *);
void detect_write(struct detectors *, const struct sight *);
void detect_read(struct detectors *, const struct sight *);
void detect_secret_arguments(struct detectors *, const struct sight *, const struct action *,
			     struct trace *);
void detect_connect(struct detectors *, const struct sight *);
void detect_lookup(struct detectors *, const struct sight *);
/* Raises an alert once a relay has both a shell and a connection out of the jail. */
void detect_relayed_shell(struct detectors *, const struct trace *relay);
/* `reader` is the exec of a child that runs its input, or 0. */
void detect_piped_download(struct detectors *, const struct trace *shell, int64_t reader);

#endif
