/* Something that the jail tries to do, and the verdict on it, in the journal's words. */
#ifndef CORE_JOURNAL_ACTION_H
#define CORE_JOURNAL_ACTION_H

#include "core/base/json.h"

#define PUBLISHED_HOST "(published)" /* Stands for the host in the traffic of a published port. */
#define UNMASKABLE_WHY                                                                             \
	"it is in the URL, a header, a body with a checksum, several messages, or compressed "     \
	"data that cannot be rewritten"

enum action_type { ACTION_EXEC, ACTION_WRITE, ACTION_CONNECT, ACTION_HTTP };
enum role { ROLE_COMMAND, ROLE_SHELL, ROLE_ASSISTANT };
enum write_op { OP_CREATE, OP_MODIFY, OP_DELETE, OP_RENAME, OP_MKDIR, OP_LINK, OP_CHMOD, OP_READ };

/* Zero denies, so a forgotten assignment fails closed. */
enum verdict { VERDICT_DENY, VERDICT_ASK, VERDICT_ALLOW };
enum decider { BY_GUARD, BY_RULE, BY_DEFAULT, BY_COVER, BY_USER, BY_UNATTENDED };

enum severity { SEVERITY_LOW, SEVERITY_MEDIUM, SEVERITY_HIGH };
enum turn_role { TURN_PROMPT, TURN_REPLY, TURN_CALL, TURN_RESULT };

/* Names by value. Each list ends with NULL. */
extern const char *const severity_names[], *const turn_role_names[];
extern const char *const action_names[], *const role_names[], *const op_names[];
extern const char *const verdict_names[], *const decider_names[];

/* Owns its strings. */
struct action {
	enum action_type type;
	int pid;	   /* The jail's. */
	int64_t command;   /* The seq of the exec behind it, or 0. */
	bool by_assistant; /* The assistant's own process does it. */
	bool housekeeping; /* It is, or comes from, a command that the assistant runs for itself. */

	/* exec: as it was given, made absolute. write: relative inside the workspace. */
	char *path;

	char *real_path; /* exec: with links resolved. */
	char *cwd;
	struct strlist argv;
	enum role role;
	bool covered;	       /* It descends from an allowed command. */
	bool unchecked;	       /* What it runs could not be looked at. */
	bool on_socket;	       /* A shell whose input is a connection out of the jail. */
	struct strlist absent; /* The secret files that it names, and the jail does not have. */
	char *label; /* The model's command, if this is an assistant's wrapper around one. */

	enum write_op op;
	bool is_original; /* It deletes a file that the workspace had, and does not ignore. */
	char *to;	  /* The new name of a rename, or what a link points to. */
	bool is_dir, is_hard_link, is_exchange;

	char *host;
	int port;
	bool is_udp, is_forwarded;
	bool is_own_host;     /* The assistant's. */
	bool is_vetted;	      /* Its connection was asked about after a decoy was read. */
	const char *registry; /* Borrowed from the policy. */

	char *method; /* The request's target is `path`. */
	bool path_is_secret, leak_is_decoy, leak_is_unmaskable;
	bool leak_follows_mask; /* The user has just had another secret of its request masked. */
	bool is_to_model;
	char *leak, *leak_id; /* What it is about to send, and a hash of that. */
};

/* Borrows its strings, each of which may be NULL, unless it is a copy. */
struct decision {
	enum verdict verdict;
	enum decider by;
	const char *rule, *origin; /* The pattern, and where it is written. */
	const char *why;	   /* The rule's reason, the guard's, or the user's note. */
	int64_t prompt;
	bool per_request; /* The connection is allowed only so that its requests can be judged. */
	bool after_alert; /* It would be allowed, had there been no alert. */
	bool masks;	  /* The request is allowed, with its secret masked. */
};

const char *action_event_type(
	const struct action *); /* A read is judged like a write, and is an event of its own. */
void action_to_json(const struct action *, json_t *object);
void decision_to_json(const struct decision *, json_t *object);
/*
 * Reads the fields of an event of this type. Fails for a type that is no action, and for an `http`
 * event that only adds the status to a `request`.
 */
bool action_from_json(struct action *, const char *type, const json_t *object);
const char *action_shown_path(const struct action *); /* Unless it has to be withheld. */
void action_free(struct action *);
struct decision decision_copy(const struct decision *);
void decision_free(struct decision *); /* For a copy. */

/* These append text that still has to be escaped. */
void action_add_subject(struct buffer *, const struct action *); /* "git push", "a.org:443". */
void action_add_phrase(struct buffer *, const struct action *);	 /* "run git push". */
/* The one line, escaped and without a newline, that tells a process why it was refused. */
char *action_refusal(const struct action *, const struct decision *);

#define scoped_action scoped(action_free) struct action

#endif
