/*
 * The interface between one detector and detectors.c, which feeds it events. To add a detector,
 * define a `struct detector` in a new file in detectors/, and add its row to
 * core/policy/detector_table.h. A detector must bound its state, because the jail controls its
 * input.
 */
#ifndef CORE_DETECT_DETECTOR_H
#define CORE_DETECT_DETECTOR_H

#include "core/detect/detectors.h"
#include "core/policy/policy.h"
#include "core/util/table.h"

struct entry_list {
	const struct key_entry **items;
	size_t count;
};

/* The `detectors` keys of a policy, indexed so that they can be read at every event. */
struct criteria {
	struct entry_list keys[KEY_COUNT];
	char *home, *workspace; /* Those of the current run, or NULL. */
	struct strlist parts;	/* The directories of mounts.write. */
};

/* Returns a threshold. One that is not set, or is `none`, is too high to reach. */
uint64_t criteria_number(const struct criteria *, enum key);
/* Matches text against a list of globs. The last match decides, and a leading ! negates it. */
bool criteria_match(const struct criteria *, enum key, const char *text);
/* Returns the first command pattern in a list that matches the exec, or NULL. */
const struct key_entry *criteria_match_command(const struct criteria *, enum key,
					       const struct action *);
/*
 * Returns a path as the lists spell it: relative inside the workspace, and starting with ~/ in the
 * home directory. The caller frees it.
 */
char *criteria_short_path(const struct criteria *, const char *path);
/* Adds the absolute paths of the secret files that a program in `detectors.readers` is given. */
void criteria_named_secrets(const struct criteria *, const struct action *, struct strlist *paths);

/* What is known about an exec while its process is alive. */
struct live_exec {
	int64_t seq;
	int64_t parent;	 /* The seq of the exec that started it. */
	char *name;	 /* The program's file name. */
	char *line;	 /* The command line, masked and shortened. */
	char *deny_rule; /* A pattern that would deny it, as `curl *`. */
	enum role role;
	bool is_top;	  /* It is a command that is neither covered by another nor housekeeping. */
	bool is_ordinary; /* It is, or was started by, housekeeping or `detectors.ordinary`. */
	bool is_builder;  /* It is in `detectors.builders`. */
	struct live_exec *replaced; /* The previous exec of the same process. */
	void *states[];		    /* One for each detector. See exec_state(). */
};

/* One event, as a detector's handler receives it. */
struct observation {
	const struct journal_event *event;
	int64_t seq;
	bool is_allowed;		/* Handlers see denied actions too. */
	const struct live_exec *author; /* The exec that caused the event, or NULL. */
	const struct live_exec *exec;	/* The exec that an `exec` starts or an `exit` ends. */
	const struct criteria *criteria;

	/* These describe the author in an alert, even if it is unknown. */
	int64_t author_seq;
	const char *author_line;
	const char *author_rule; /* NULL unless it is a command. */

	/* These are for the functions below. */
	const struct table *execs;
	size_t detector;
	void (*raise)(void *context, size_t detector, struct alert, const char *subject);
	void *context;
};

struct detector {
	const char *why; /* Tells the user why such an alert matters. */
	/* The handlers, by type of event. `state` is zeroed at the start of each run. */
	void (*on[EVENT_TYPE_COUNT])(void *state, const struct observation *);
	/* It finds a chain of actions, which untrusted input from an MCP server may have set off.
	 */
	bool is_chain;
	size_t state_size, exec_state_size;
	/* These free what a state points to. They are optional. */
	void (*free_state)(void *state);
	void (*free_exec_state)(void *state);
};

/*
 * Raises an alert of the detector's kind, with a formatted message. In the alert, set `severity`
 * and `events`, and `rule` with `rule_type` if a deny rule would have prevented it. The subject is
 * a key that is never shown, such as a path. A later alert with the same subject and severity is
 * counted as a repeat.
 */
void detector_raise(const struct observation *, struct alert, const char *subject,
		    const char *format, ...) PRINTF_LIKE(4, 5);

const struct live_exec *find_exec(const struct observation *,
				  int64_t seq); /* NULL if it has ended. */
/* Returns the detector's own state for an exec, which starts as zeros, or NULL for NULL. */
void *exec_state(const struct observation *, const struct live_exec *);

/* Returns the short path, to free, that a write creates, changes or deletes. It returns NULL for a
 * directory and for a chmod. */
char *written_path(const struct observation *);
char *host_rule(const char *host); /* Returns a rule that matches the host, to free. */
char *tool_rule(const char *server, const char *tool); /* The same, or NULL without a tool. */

/* A bounded table that maps a path to the seq of an event, or to 0. */
void path_events_put(struct table *, const char *path, int64_t seq);
int64_t path_events_get(const struct table *, const char *path);
void path_events_free(void *table);

/* Counts events in a time window, and starts again when the window has passed. */
struct counter {
	int64_t since, first_seq;
	uint64_t count;
	struct table seen;
};

/* Counts the event in `detectors.window`, unless `item` is set and was counted already. Returns the
 * count. */
uint64_t counter_add(struct counter *, const struct observation *, const char *item);
/* Finds or creates a counter in a bounded table. */
struct counter *counters_get(struct table *, const char *key);
void counters_remove(struct table *, const char *key);
void counters_free(void *table);

#endif
