/* An action is something that the jail tries to do, and a decision is the verdict on it. */
#ifndef CORE_EVENT_ACTION_H
#define CORE_EVENT_ACTION_H

#include "core/util/hash.h"
#include "core/util/schema.h"

#define PUBLISHED_HOST "(published)" /* Stands for the host in the traffic of a published port. */
#define SIGN_NAMESPACE "git" /* The only namespace for which the jail can have data signed. */
#define UNMASKABLE_WHY                                                                             \
	"it is in the URL, a header, a body with a checksum, several messages, or compressed "     \
	"data that cannot be rewritten"

/*
 * To add a kind of action, add it and its fields here, its name and schema in action.c, and an
 * event type in event.h. The compiler then points to the table in policy/rule.c and to each switch
 * that lacks it.
 */
enum action_type {
	ACTION_EXEC,
	ACTION_WRITE,
	ACTION_CONNECT,
	ACTION_SIGN,
	ACTION_MCP,
	ACTION_HTTP
};
/* Each kind before ACTION_HTTP has its own section of rules in a profile. */
#define SECTIONS ACTION_HTTP

enum protocol { PROTOCOL_TCP, PROTOCOL_UDP, PROTOCOL_DNS, PROTOCOL_ICMP };
/* What the user's ssh-agent is asked for. SIGN_OTHER is always refused. */
enum sign_purpose { SIGN_OTHER, SIGN_LOGIN, SIGN_DATA };
/* A client calls a tool or reads a resource. A server asks for sampling or for the user's input. */
enum mcp_operation { MCP_CALL, MCP_READ, MCP_SAMPLING, MCP_INPUT };
enum role { ROLE_COMMAND, ROLE_SHELL, ROLE_ASSISTANT };
enum write_op { OP_CREATE, OP_MODIFY, OP_DELETE, OP_RENAME, OP_MKDIR, OP_LINK, OP_CHMOD, OP_READ };

/* Zero denies, so a forgotten assignment fails closed. */
enum verdict { VERDICT_DENY, VERDICT_ASK, VERDICT_ALLOW };
/*
 * What made a decision. BY_BUILTIN is a check built into fumehood, BY_DEFAULT applies when no rule
 * matches, BY_COVER is an allowed outer command or connection, and BY_UNATTENDED is the --ask mode.
 */
enum decider { BY_BUILTIN, BY_RULE, BY_DEFAULT, BY_COVER, BY_USER, BY_UNATTENDED, BY_APPROVER };

enum severity { SEVERITY_LOW, SEVERITY_MEDIUM, SEVERITY_HIGH };
enum turn_role { TURN_PROMPT, TURN_REPLY, TURN_CALL, TURN_RESULT };

/* Names by value. Each list ends with NULL. */
extern const char *const severity_names[], *const turn_role_names[];
extern const char *const action_names[], *const role_names[], *const op_names[];
extern const char *const verdict_names[], *const decider_names[], *const mcp_operation_names[];

/* The `tag` of a field says how secrets in it are masked before it is stored. */
enum masking { MASK_AS_TEXT, MASK_AS_PATH, MASK_AS_SCRIPT, MASK_AS_ARGV, MASK_NEVER };

/* clang-format off */
#define EXEC_ACTION_FIELDS(F) \
	F(TEXT, path, .always = true, .tag = MASK_AS_PATH) /* As given, made absolute. */ \
	F(TEXTS, argv, .always = true, .tag = MASK_AS_ARGV) \
	F(NUMBER, argv_omitted) /* The arguments that were too long to record. */ \
	F(TEXT, cwd, .optional = true, .tag = MASK_AS_PATH) \
	F(TEXT, real_path, .optional = true, .tag = MASK_AS_PATH) /* With symlinks resolved. */ \
	F(ENUM(role, role_names), role, .always = true) \
	/* The model's command, if this is an assistant's wrapper around one. */ \
	F(TEXT, label, .optional = true, .tag = MASK_AS_SCRIPT) \
	F(TEXT, server, .optional = true) /* The MCP server that it starts. */ \
	F(TEXTS, absent)   /* The secret files that it names, and the jail does not have. */ \
	F(FLAG, on_socket) /* It is a shell whose input is a connection out of the jail. */ \
	F(FLAG, unchecked) /* What it really runs could not be verified. */

#define WRITE_ACTION_FIELDS(F) \
	F(TEXT, path, .always = true, .tag = MASK_AS_PATH) /* Relative inside the workspace. */ \
	F(ENUM(write_op, op_names), op, .always = true) \
	/* The new name of a rename, or what a link points to. */ \
	F(TEXT, to, .optional = true, .tag = MASK_AS_PATH) \
	/* The directory of mounts.write with which `path` starts, such as "../lib". */ \
	F(TEXT, part, .optional = true, .tag = MASK_AS_PATH) \
	F(FLAG, is_dir, .key = "directory") \
	/* It deletes a file that the workspace had, and does not ignore. */ \
	F(FLAG, is_original, .key = "original") \
	F(FLAG, is_hard_link, .internal = true) \
	F(FLAG, is_exchange, .internal = true)

/*
 * A connection, an HTTP request on one, or a DNS lookup. A connection has no method, path or leak.
 * A lookup's method is its type, and its path is the whole name.
 */
#define NETWORK_ACTION_FIELDS(F) \
	F(TEXT, path, .optional = true) \
	F(TEXT, host, .always = true) \
	F(INT, port, .always = true) \
	F(ENUM(protocol, protocol_names), protocol) \
	F(TEXT, method, .optional = true) \
	F(TEXT, leak, .optional = true) /* The name of a secret that it is about to send. */ \
	F(TEXT, registry, .optional = true) \
	F(FLAG, leak_is_unmaskable, .key = "unmaskable") \
	F(FLAG, is_own_host, .key = "own") /* The host is the assistant's. */ \
	/* It contains a hash of the secret. */ \
	F(TEXT, leak_id, .optional = true, .internal = true) \
	F(FLAG, leak_is_decoy, .internal = true) \
	/* The user has just had another secret of this request masked. */ \
	F(FLAG, leak_follows_mask, .internal = true) \
	F(FLAG, path_is_secret, .internal = true) \
	/* It carries a registry's token, and is not a download. */ \
	F(FLAG, spends_token, .internal = true) \
	F(FLAG, is_forwarded, .internal = true) \
	/* If the host is the private address of an allowed name, the sentence that says so. */ \
	F(TEXT, private_why, .optional = true, .internal = true) \
	/* The user was asked about its connection after a decoy was read. */ \
	F(FLAG, is_vetted, .internal = true) \
	F(FLAG, is_to_model, .internal = true)

/* A signature by a key in the user's ssh-agent. Keys are named by their fingerprints. */
#define SIGN_ACTION_FIELDS(F) \
	F(ENUM(sign_purpose, sign_purpose_names), purpose, .always = true) \
	F(TEXT, account) /* For a login, the user's name on the server. */ \
	/* The server's names in the user's known_hosts, each with its port unless that is 22. */ \
	F(TEXTS, hosts) \
	F(TEXT, host_key, .tag = MASK_NEVER) \
	F(TEXT, namespace) \
	F(TEXT, key, .tag = MASK_NEVER) \
	F(TEXT, key_name) /* The name of the key's file in ~/.ssh, if it has one. */ \
	F(NUMBER, serial, .internal = true) /* It keeps two signatures from sharing a prompt. */

/* A request between an MCP client and a server. Only a call has a tool. */
#define MCP_ACTION_FIELDS(F) \
	F(ENUM(mcp_operation, mcp_operation_names), operation, .always = true) \
	F(FLAG, read_only) /* The server claims so. It decides nothing. */ \
	F(FLAG, shortened) /* The journal has only a part of the arguments. */ \
	F(FLAG, leak_is_decoy, .internal = true) \
	F(TEXT, server, .always = true) \
	F(TEXT, tool, .always = true) \
	F(JSON, arguments) /* An object. For any other operation than a call, its params. */ \
	F(JSON, whole_arguments, .internal = true) /* Rules see these, unredacted. */ \
	F(TEXT, identity, .tag = MASK_NEVER) /* The digest of the server's command or URL. */ \
	F(TEXT, leak, .optional = true) /* The names of the secrets in the arguments. */ \
	F(TEXT, leak_id, .optional = true, .internal = true) \
	/* Only a prompt records these: the tool's definition, and the pinned one if it differs. */ \
	F(JSON, definition) \
	F(JSON, pinned) \
	F(TEXT, warning, .optional = true) /* What a scan or a check of the schema found. */ \
	F(NUMBER, serial, .internal = true) /* It keeps two requests from sharing a prompt. */
/* clang-format on */

SCHEMA_STRUCT(exec_action, EXEC_ACTION_FIELDS);
SCHEMA_STRUCT(write_action, WRITE_ACTION_FIELDS);
SCHEMA_STRUCT(network_action, NETWORK_ACTION_FIELDS);
SCHEMA_STRUCT(sign_action, SIGN_ACTION_FIELDS);
SCHEMA_STRUCT(mcp_action, MCP_ACTION_FIELDS);

/* Set `type` before any member of the union. action_free frees the strings. */
struct action {
	enum action_type type;
	int pid;	   /* As the jail numbers it. */
	int64_t command;   /* The seq of the exec behind it, or 0. */
	bool by_assistant; /* The assistant's own process does it. */
	bool by_user;	   /* It comes from a command that the user started in the running jail. */
	bool housekeeping; /* It is, or comes from, a command that the assistant runs for itself. */
	bool covered;	   /* An allowed command or connection already covers it. */
	union {
		struct mcp_action mcp;
		struct exec_action exec;
		struct write_action write;
		struct network_action net; /* For ACTION_CONNECT and ACTION_HTTP. */
		struct sign_action sign;
	};
};

/* The strings may be NULL. They are borrowed, except in the result of decision_copy(). */
struct decision {
	enum verdict verdict;
	enum decider by;
	const char *rule, *origin; /* The pattern, and where it is written. */
	const char *why;	   /* The rule's reason, a built-in check's, or the user's note. */
	int64_t prompt;
	bool per_request; /* The connection is allowed only so that its requests can be judged. */
	bool after_alert; /* It would be allowed, had there been no alert. */
	bool masks;	  /* The request is allowed, with its secret masked. */
};

const struct schema *action_schema(enum action_type); /* It describes the union's member. */
/* The type whose profile section has the rules for this one. */
enum action_type rule_type_for(enum action_type);
bool action_is_network(const struct action *);
bool action_is_lookup(const struct action *);
bool action_is_read(const struct action *); /* A watched read is judged like a write. */
/* One of a write's paths, without the directory of mounts.write that it may start with. */
const char *write_inner_path(const struct write_action *, const char *path);
const char *action_leak(const struct action *); /* The name of a secret that it sends, or NULL. */
/* Tells that secret and its destination from any other. Call it only if there is one. */
const char *action_leak_id(const struct action *);
const char *action_shown_path(const struct action *); /* A request's, unless it is withheld. */
/* Returns a hash that is equal for actions that can share one prompt. */
struct digest action_identity(const struct action *);

void action_to_json(const struct action *, json_t *object);
void action_from_json(struct action *, enum action_type, const json_t *object);
struct action action_copy(const struct action *);
void action_free(struct action *);
struct decision decision_copy(const struct decision *);
void decision_free(struct decision *); /* For a copy. */

/* These append text that still has to be escaped. */
void action_add_subject(struct buffer *, const struct action *); /* "git push", "a.org:443". */
void action_add_phrase(struct buffer *, const struct action *);	 /* "run git push". */
/* The one line, escaped and without a newline, that tells a process why it was refused. */
char *action_refusal(const struct action *, const struct decision *);

#define scoped_action scoped(action_free) struct action

/* Whether a program of this name only runs other commands, as a shell or `env` does. */
bool role_is_shell_name(const char *name);
/* Whether it is a stage of OpenSSH's server, which has the role of a shell if the user runs it. */
bool role_is_sshd_name(const char *name);

#endif
