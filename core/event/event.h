/*
 * The events of the journal as C types. fumehood-journal(5) says what each field means, and this
 * is the one place that spells their JSON keys.
 *
 * An event that EVENT_OF or journal_event_of_action builds borrows its members, and may leave text
 * NULL. One that is returned by pointer owns them, and only its optional text can be NULL.
 */
#ifndef CORE_EVENT_EVENT_H
#define CORE_EVENT_EVENT_H

#include "core/event/action.h"

/* A prompt has no verdict yet, and only an answer can be to mask. */
enum recorded_verdict { RECORDED_NONE, RECORDED_DENY, RECORDED_ALLOW, RECORDED_MASK };
enum response { RESPONSE_LOG, RESPONSE_PAUSE, RESPONSE_STOP }; /* Of the kill switch. */

enum review_verdict {
	REVIEW_COMMENT,
	REVIEW_APPROVE,
	REVIEW_CHANGES
}; /* A reviewer's, on a pack. */

#define NOTE_BYTES_MAX 4096

extern const char *const recorded_verdict_names[], *const review_verdict_names[];

/* clang-format off */

/* The parts of events. */

#define RECORDED_DECISION_FIELDS(F) \
	F(ENUM(recorded_verdict, recorded_verdict_names), verdict) \
	F(ENUM(decider, decider_names), by, .always = true) \
	F(TEXT, rule) \
	F(TEXT, origin, .tag = MASK_AS_PATH) \
	F(TEXT, why) \
	F(TEXT, note) /* It takes the place of `why` if the user decided. */ \
	F(FLAG, after_alert) \
	F(NUMBER, prompt)

#define GRANT_FIELDS(F) \
	F(TEXT, kind) \
	F(TEXT, what, .tag = MASK_AS_PATH)

#define START_GRANT_FIELDS(F) \
	GRANT_FIELDS(F) \
	F(TEXT, warning)

#define LIMIT_FIELDS(F) \
	F(NUMBER, limit) \
	F(TEXT, by)

#define CPU_LIMIT_FIELDS(F) \
	F(REAL, limit) \
	F(TEXT, by)

#define LIMITS_IN_FORCE_FIELDS(F) \
	F(STRUCT(limit), memory) \
	F(STRUCT(limit), processes) \
	F(STRUCT(cpu_limit), cpus) \
	F(STRUCT(limit), disk) \
	F(STRUCT(limit), time)

#define SEAL_FIELDS(F) \
	F(TEXT, file) \
	F(NUMBER, from, .always = true) \
	F(NUMBER, to, .always = true) \
	F(TEXT, sha256, .tag = MASK_NEVER)

#define CHAIN_STATE_FIELDS(F) \
	F(NUMBER, seq, .always = true) \
	F(TEXT, hash, .tag = MASK_NEVER) \
	F(FLAG, intact, .always = true)

/* Lines count from 1. A side without lines has the number of the line that follows. */
#define LINE_SPAN_FIELDS(F) \
	F(NUMBER, old_line) \
	F(NUMBER, old_count) \
	F(NUMBER, new_line) \
	F(NUMBER, new_count)

#define EVENT_PARTS(PART) \
	PART(line_span, LINE_SPAN_FIELDS) \
	PART(recorded_decision, RECORDED_DECISION_FIELDS) \
	PART(start_grant, START_GRANT_FIELDS) \
	PART(limit, LIMIT_FIELDS) \
	PART(cpu_limit, CPU_LIMIT_FIELDS) \
	PART(limits_in_force, LIMITS_IN_FORCE_FIELDS) \
	PART(seal, SEAL_FIELDS) \
	PART(chain_state, CHAIN_STATE_FIELDS)

/* The payloads. NAME_FIELDS becomes `struct name_event`, which is the event's member `name`. */

#define START_FIELDS(F) \
	F(INT, format) \
	F(TEXT, session) \
	F(TEXT, workspace, .tag = MASK_AS_PATH) \
	F(TEXT, home, .tag = MASK_AS_PATH) \
	F(STRUCTS(start_grant), grants, .always = true) \
	F(TEXTS, argv, .always = true, .tag = MASK_AS_ARGV) \
	F(TEXT, ask) \
	F(JSON, policy) \
	F(NUMBER, recorded_ms, .always = true) \
	F(FLAG, headless) \
	F(FLAG, tightened) /* By an alert in the session that this one was forked from. */ \
	F(FLAG, solo)

#define LIMITS_FIELDS(F) \
	F(STRUCT(limits_in_force), in_force) \
	F(TEXT, message) \
	F(FLAG, chosen, .always = true)

#define NOTICE_FIELDS(F) \
	F(FLAG, power_cut) \
	F(TEXT, message, .always = true)

#define END_FIELDS(F) \
	F(INT, status, .always = true) \
	F(STRUCTS(seal), sealed, .always = true)

#define CHECK_FIELDS(F) \
	F(TEXT, outcome) \
	F(INT, pid, .always = true) \
	F(NUMBER, command, .always = true) \
	F(TEXT, ran, .optional = true, .tag = MASK_AS_SCRIPT)

#define EXIT_FIELDS(F) \
	F(INT, pid, .always = true) \
	F(NULLABLE, status, .always = true)

#define WRITE_FIELDS(F) \
	F(FLAG, observed)

#define DECOY_READ_FIELDS(F) \
	F(FLAG, decoy) /* Always set. It tells this event from a watched read. */ \
	F(TEXT, path, .tag = MASK_AS_PATH)

#define CHANGE_FIELDS(F) \
	F(NUMBER, count) \
	F(TEXTS, paths, .always = true, .tag = MASK_AS_PATH)

#define DNS_FIELDS(F) \
	F(TEXT, host)

#define CONNECT_FIELDS(F) \
	F(TEXT, error, .optional = true)

#define HTTP_FIELDS(F) \
	F(NUMBER, connection, .always = true) \
	F(TEXTS, masked) \
	F(TEXT, credential) \
	F(TEXTS, credentials) \
	F(NUMBER, request) \
	F(INT, status, .or_null = true)

#define PORT_FIELDS(F) \
	F(INT, port) \
	F(INT, host_port) /* Only in `publish`. If it is missing, it is the same as `port`. */ \
	F(INT, pid) \
	F(NUMBER, command, .with = "pid")

#define SOCKET_FIELDS(F) \
	F(TEXT, path, .tag = MASK_AS_PATH) \
	F(INT, pid, .always = true) \
	F(NUMBER, command, .always = true) \
	F(TEXT, error, .optional = true)

#define REFRESH_FIELDS(F) \
	F(TEXT, credential)

#define TRAFFIC_FIELDS(F) \
	F(TEXT, host, .always = true) \
	F(INT, port, .always = true) \
	F(NUMBER, connection, .always = true) \
	F(NULLABLE, sent) \
	F(NULLABLE, received) \
	F(TEXT, error)

#define PROMPT_FIELDS(F) \
	F(TEXTS, patterns, .always = true) \
	F(NUMBER, line) \
	F(FLAG, approver) \
	F(NUMBER, escalated) /* The seq of its `escalate` event. The journal's copy lacks it. */

#define ESCALATE_FIELDS(F) \
	F(NUMBER, prompt, .always = true) \
	F(TEXT, origin, .tag = MASK_AS_PATH) \
	F(TEXT, why) \
	F(FLAG, unattended) /* No user is asked, and an `answer` follows. */

#define ANSWER_FIELDS(F) \
	F(TEXT, scope) \
	F(TEXTS, patterns) \
	F(INLINE(recorded_decision), decision) \
	F(FLAG, withdrawn)

#define REVOKE_FIELDS(F) \
	F(TEXT, verdict) \
	F(TEXT, match) \
	F(TEXT, note) \
	F(TEXT, scope) \
	F(TEXT, action)

#define ALERT_FIELDS(F) \
	F(TEXT, kind) \
	F(ENUM(severity, severity_names), severity, .always = true) \
	F(TEXT, message, .always = true) \
	F(TEXT, why) \
	F(NUMBERS, events) \
	F(TEXT, deny_type) \
	F(TEXT, deny) \
	F(ENUM(response, response_names), response) \
	F(FLAG, tightened)

#define REPEAT_FIELDS(F) \
	F(NUMBER, alert, .always = true) \
	F(NUMBER, count, .always = true) \
	F(NUMBERS, events, .always = true)

#define REFUSED_FIELDS(F) \
	F(TEXT, call) \
	F(INT, pid, .always = true) \
	F(NUMBER, command, .always = true)

#define USAGE_FIELDS(F) \
	F(NUMBER, cpu_ms, .always = true) \
	F(NUMBER, memory, .always = true) \
	F(NUMBER, processes, .always = true)

#define MESSAGE_FIELDS(F) \
	F(ENUM(turn_role, turn_role_names), role, .always = true) \
	F(TEXT, host, .always = true) \
	F(NUMBER, connection, .always = true) \
	F(NUMBER, length, .always = true) \
	F(TEXT, tool) \
	F(TEXT, suspicion) \
	F(TEXT, digest, .tag = MASK_NEVER) \
	F(TEXT, text, .optional = true) \
	F(NULLABLE, input_tokens) \
	F(NULLABLE, output_tokens)

#define MCP_RESULT_FIELDS(F) \
	F(NUMBER, call, .always = true) /* The seq of the `mcp` event. */ \
	F(TEXT, server, .always = true) \
	F(TEXT, tool) \
	F(NUMBER, bytes, .always = true) \
	F(NUMBER, duration_ms, .always = true) \
	F(FLAG, is_error, .key = "error") \
	F(FLAG, cancelled) /* No result came. */ \
	F(TEXT, suspicion) /* What the scan for injected instructions found. */ \
	F(TEXT, text) /* The start of the result. */

#define MCP_TOOLS_FIELDS(F) \
	F(TEXT, server, .always = true) \
	F(TEXTS, tools, .always = true)

#define MCP_CHANGE_FIELDS(F) \
	F(TEXT, server, .always = true) \
	F(TEXT, tool, .always = true) \
	F(JSON, pinned) \
	F(JSON, definition)

/* An `mcp_finding` is suspect text in a tool's definition. An `mcp_error` may have no tool. */
#define MCP_PROBLEM_FIELDS(F) \
	F(TEXT, server, .always = true) \
	F(TEXT, tool) \
	F(TEXT, message, .always = true)

#define REVERT_FIELDS(F) \
	F(NUMBER, checkpoint, .always = true) \
	F(TEXTS, paths, .always = true, .tag = MASK_AS_PATH) \
	F(TEXTS, hunks, .always = true) \
	F(JSON, lines) /* An object whose keys are the ids of hunks. */

#define TAKE_FIELDS(F) \
	F(TEXT, from) /* The id of the other session. */ \
	F(NUMBER, checkpoint, .always = true) \
	F(TEXTS, paths, .always = true, .tag = MASK_AS_PATH) \
	F(TEXTS, hunks, .always = true)

#define CHECKPOINT_FIELDS(F) \
	F(NUMBER, id, .always = true) \
	F(NUMBER, command, .or_null = true) \
	F(TEXT, command_line, .always = true) \
	F(NUMBER, files, .always = true) \
	F(FLAG, git) \
	F(NUMBER, ignored, .always = true) \
	F(NUMBER, too_large, .always = true)

#define SYNC_FIELDS(F) \
	F(NULLABLE, files) \
	F(TEXTS, paths, .with = "files", .tag = MASK_AS_PATH) \
	F(TEXT, commit, .optional = true) \
	F(TEXT, part, .optional = true, .tag = MASK_AS_PATH) /* Which one has that commit. */ \
	F(NUMBER, rebased, .with = "commit") \
	F(NUMBER, dropped, .with = "commit") \
	F(NUMBER, lost_signatures) \
	F(TEXT, behind, .optional = true) \
	F(FLAG, rewound) \
	F(TEXTS, conflicts)

#define EXPORT_FIELDS(F) \
	F(TEXT, session) /* Only the copy in receipts.jsonl has it. */ \
	F(NUMBER, number, .key = "export") \
	F(TEXTS, paths, .tag = MASK_AS_PATH) \
	F(FLAG, beside) \
	F(TEXTS, hunks) \
	F(JSON, lines) /* An object whose keys are the ids of hunks. */ \
	F(TEXT, transaction) \
	F(TEXT, branch) \
	F(TEXT, repository) \
	F(TEXT, commit) \
	F(NUMBER, commits, .with = "branch") \
	F(TEXT, approver) \
	F(TEXT, workspace, .tag = MASK_AS_PATH) \
	F(TEXT, pack) \
	F(TEXTS, profiles, .with = "approver", .tag = MASK_AS_PATH) \
	F(TEXTS, policies, .with = "approver") \
	F(STRUCT(chain_state), journal)

#define NOTE_FIELDS(F) \
	F(NUMBER, event) \
	F(TEXT, hunk, .optional = true) \
	F(TEXT, path, .optional = true, .tag = MASK_AS_PATH) \
	F(TEXT, from, .tag = MASK_AS_PATH) \
	F(TEXT, kind) \
	F(TEXT, base, .tag = MASK_NEVER) \
	F(TEXT, content, .tag = MASK_NEVER) \
	F(STRUCT(line_span), place) /* The hunk's lines, without its context. */ \
	F(STRUCT(line_span), lines) /* The selected lines. It is zero for a whole hunk. */ \
	F(TEXT, quote) \
	F(TEXT, context) \
	F(NUMBER, replaces) /* The seq of a note. Without `text`, that note is only removed. */ \
	F(TEXT, text) \
	F(TEXT, author) \
	F(TEXT, loaded, .tag = MASK_NEVER) /* From a review file: its reviewer's id, and a hash. */

#define REVIEW_FIELDS(F) \
	F(ENUM(review_verdict, review_verdict_names), verdict, .always = true) \
	F(TEXT, summary) \
	F(TEXT, reviewer) \
	F(TEXT, id, .tag = MASK_NEVER) \
	F(TEXT, signature) \
	F(TEXT, key, .tag = MASK_NEVER) \
	F(TEXT, written) \
	F(TEXT, file, .tag = MASK_NEVER) \
	F(TEXT, pack, .tag = MASK_NEVER) \
	F(NUMBER, packed) \
	F(TEXT, loaded_in, .tag = MASK_NEVER) \
	F(JSON, accepted) /* An object whose keys are the ids of hunks. */ \
	F(NUMBERS, replaces)

#define FEEDBACK_FIELDS(F) \
	F(NUMBERS, notes) \
	F(TEXTS, rejections, .tag = MASK_NEVER) \
	F(FLAG, pasted)

#define IMAGE_FIELDS(F) \
	F(TEXT, path, .tag = MASK_AS_PATH) \
	F(NUMBER, size) \
	F(TEXT, sha256, .tag = MASK_NEVER)

#define TRY_FIELDS(F) \
	F(TEXTS, argv, .always = true, .tag = MASK_AS_ARGV) \
	F(NULLABLE, status, .always = true) /* It is not set if the command was cut off. */ \
	F(NUMBER, duration_ms, .always = true) \
	F(NUMBER, hunks, .always = true) \
	F(TEXT, base, .tag = MASK_NEVER) \
	F(TEXT, accepted, .tag = MASK_NEVER) \
	F(NUMBER, denials, .always = true) \
	F(NUMBER, alerts, .always = true) \
	F(TEXTS, manifests) /* The manifests and lock files that differ from the session's. */ \
	F(TEXTS, left_out, .tag = MASK_AS_PATH) /* The session's ignored files that it lacked. */ \
	F(TEXTS, incidents) \
	F(TEXT, output)

#define FORK_FIELDS(F) \
	F(TEXT, origin) \
	F(TEXT, name) \
	F(NULLABLE, checkpoint) \
	F(NUMBER, events) /* How many the origin's journal had. */

#define REDACT_FIELDS(F) \
	F(NUMBER, secrets, .always = true) \
	F(TEXT, original)

#define EVENT_PAYLOADS(P) \
	P(start, START_FIELDS)		P(limits, LIMITS_FIELDS)	P(notice, NOTICE_FIELDS) \
	P(end, END_FIELDS)		P(check, CHECK_FIELDS)		P(exit, EXIT_FIELDS) \
	P(write, WRITE_FIELDS)		P(change, CHANGE_FIELDS)	P(dns, DNS_FIELDS) \
	P(connect, CONNECT_FIELDS)	P(http, HTTP_FIELDS)		P(port, PORT_FIELDS) \
	P(refresh, REFRESH_FIELDS)	P(traffic, TRAFFIC_FIELDS)	P(prompt, PROMPT_FIELDS) \
	P(answer, ANSWER_FIELDS)	P(revoke, REVOKE_FIELDS)	P(alert, ALERT_FIELDS) \
	P(repeat, REPEAT_FIELDS)	P(refused, REFUSED_FIELDS)	P(usage, USAGE_FIELDS) \
	P(revert, REVERT_FIELDS) \
	P(take, TAKE_FIELDS)		P(escalate, ESCALATE_FIELDS) \
	P(message, MESSAGE_FIELDS)	P(sync, SYNC_FIELDS)		P(export, EXPORT_FIELDS) \
	P(feedback, FEEDBACK_FIELDS)	P(review, REVIEW_FIELDS) \
	P(note, NOTE_FIELDS)		P(redact, REDACT_FIELDS) \
	P(image, IMAGE_FIELDS) \
	P(mcp_result, MCP_RESULT_FIELDS) P(mcp_tools, MCP_TOOLS_FIELDS) \
	P(mcp_change, MCP_CHANGE_FIELDS) P(mcp_problem, MCP_PROBLEM_FIELDS) \
	P(try, TRY_FIELDS)		P(fork, FORK_FIELDS) \
	P(grant, GRANT_FIELDS)		P(socket, SOCKET_FIELDS) \
	P(checkpoint, CHECKPOINT_FIELDS) P(decoy_read, DECOY_READ_FIELDS)

/*
 * The types of event: a constant, the name in the journal, and any members of struct event_kind.
 * ON(type) marks the record of a verdict on that kind of action.
 */
#define EVENT_TYPES(T) \
	T(EVENT_UNKNOWN,	"") /* A later release wrote it. */ \
	T(EVENT_START,		"start",	WITH(start)) \
	T(EVENT_FORK,		"fork",		WITH(fork), .is_remark = true) \
	T(EVENT_LIMITS,		"limits",	WITH(limits), .is_remark = true) \
	T(EVENT_NOTICE,		"notice",	WITH(notice), .is_remark = true, .by_client = true) \
	T(EVENT_END,		"end",		WITH(end), .is_remark = true) \
	T(EVENT_EXEC,		"exec",		ON(ACTION_EXEC)) \
	T(EVENT_CHECK,		"check",	WITH(check), .is_remark = true) \
	T(EVENT_EXIT,		"exit",		WITH(exit)) \
	T(EVENT_WRITE,		"write",	ON(ACTION_WRITE), WITH(write)) \
	T(EVENT_READ,		"read",		ON(ACTION_WRITE)) \
	T(EVENT_DECOY_READ,	"read",		WITH(decoy_read)) \
	T(EVENT_CHANGE,		"change",	WITH(change)) \
	T(EVENT_DNS,		"dns",		WITH(dns)) \
	T(EVENT_CONNECT,	"connect",	ON(ACTION_CONNECT), WITH(connect)) \
	T(EVENT_HTTP,		"http",		ON(ACTION_HTTP), WITH(http)) \
	T(EVENT_REQUEST,	"request",	ON(ACTION_HTTP), WITH(http)) \
	T(EVENT_SIGN,		"sign",		ON(ACTION_SIGN)) \
	T(EVENT_MCP,		"mcp",		ON(ACTION_MCP)) \
	T(EVENT_MCP_RESULT,	"mcp_result",	WITH(mcp_result)) \
	T(EVENT_MCP_TOOLS,	"mcp_tools",	WITH(mcp_tools)) \
	T(EVENT_MCP_CHANGE,	"mcp_change",	WITH(mcp_change), .is_remark = true) \
	T(EVENT_MCP_FINDING,	"mcp_finding",	WITH(mcp_problem)) \
	T(EVENT_MCP_ERROR,	"mcp_error",	WITH(mcp_problem), .is_remark = true) \
	T(EVENT_LISTEN,		"listen",	WITH(port), .is_remark = true) \
	T(EVENT_PUBLISH,	"publish",	WITH(port), .is_remark = true) \
	T(EVENT_UNPUBLISH,	"unpublish",	WITH(port), .is_remark = true) \
	T(EVENT_INBOUND,	"inbound",	WITH(port)) \
	T(EVENT_SOCKET,		"socket",	WITH(socket), .is_remark = true) \
	T(EVENT_OFFER,		"offer",	WITH(grant), .is_remark = true) \
	T(EVENT_GRANT,		"grant",	WITH(grant), .is_remark = true, .by_client = true) \
	T(EVENT_REFRESH,	"refresh",	WITH(refresh)) \
	T(EVENT_TRAFFIC,	"traffic",	WITH(traffic)) \
	T(EVENT_PROMPT,		"prompt",	WITH(prompt)) /* It has an action of any kind. */ \
	T(EVENT_ESCALATE,	"escalate",	WITH(escalate), .is_remark = true) \
	T(EVENT_ANSWER,		"answer",	WITH(answer)) \
	T(EVENT_REVOKE,		"revoke",	WITH(revoke), .by_client = true) \
	T(EVENT_PAUSE,		"pause",	.is_remark = true) \
	T(EVENT_UNPAUSE,	"unpause",	.is_remark = true) \
	T(EVENT_ALERT,		"alert",	WITH(alert), .is_remark = true) \
	T(EVENT_REPEAT,		"repeat",	WITH(repeat)) \
	T(EVENT_RELAX,		"relax",	.is_remark = true) \
	T(EVENT_REFUSED,	"refused",	WITH(refused), .is_remark = true) \
	T(EVENT_USAGE,		"usage",	WITH(usage)) \
	T(EVENT_MESSAGE,	"message",	WITH(message)) \
	T(EVENT_CHECKPOINT,	"checkpoint",	WITH(checkpoint), .by_client = true) \
	T(EVENT_REVERT,		"revert",	WITH(revert), .is_remark = true, .by_client = true) \
	T(EVENT_TAKE,		"take",		WITH(take), .is_remark = true, .by_client = true) \
	T(EVENT_SYNC,		"sync",		WITH(sync), .is_remark = true, .by_client = true) \
	T(EVENT_TRY,		"try",		WITH(try), .is_remark = true, .by_client = true) \
	T(EVENT_APPLY,		"apply",	WITH(export), .is_remark = true, .by_client = true) \
	T(EVENT_UNDO,		"undo",		WITH(export), .is_remark = true, .by_client = true) \
	T(EVENT_FEEDBACK,	"feedback",	WITH(feedback), .is_remark = true, .by_client = true) \
	T(EVENT_IMAGE,		"image",	WITH(image), .is_remark = true, .by_client = true) \
	T(EVENT_NOTE,		"note",		WITH(note), .is_remark = true, .by_client = true) \
	T(EVENT_REVIEW,		"review",	WITH(review), .is_remark = true, .by_client = true) \
	T(EVENT_REDACT,		"redact",	WITH(redact), .is_remark = true)

#define DECLARE_PART(tag, FIELDS) SCHEMA_STRUCT(tag, FIELDS);
#define DECLARE_PAYLOAD(member, FIELDS) SCHEMA_STRUCT(member##_event, FIELDS);
#define PAYLOAD_MEMBER(member, FIELDS) struct member##_event member;
#define EVENT_ENUMERATOR(type, ...) type,

EVENT_PARTS(DECLARE_PART)
EVENT_PAYLOADS(DECLARE_PAYLOAD)

enum event_type { EVENT_TYPES(EVENT_ENUMERATOR) EVENT_TYPE_COUNT };

/* clang-format on */

struct event_kind {
	const char *name;
	const struct schema *(*payload)(void); /* Or NULL. */
	enum action_type action;	       /* For a verdict, the kind of its action. */
	bool is_verdict;		       /* It records the verdict on an action. */
	bool is_remark;			       /* The merged timeline shows it as a line of text. */
	bool by_client; /* A user's command can record it, also after the session has ended. */
};

extern const struct event_kind event_kinds[EVENT_TYPE_COUNT];

struct journal_event {
	enum event_type type;
	int64_t seq, time; /* The journal sets these as it appends the event. */
	bool redacted;
	/*
	 * The object that it was parsed from, or NULL. It keeps the keys that this release does not
	 * know.
	 */
	json_t *json;
	/* These two are zero unless journal_event_has_action. */
	struct action action;
	struct recorded_decision decision;
	union {
		EVENT_PAYLOADS(PAYLOAD_MEMBER)
	};
};

/* For example, EVENT_OF(EVENT_DNS, .dns.host = host). */
#define EVENT_OF(...) (&(struct journal_event){ .type = __VA_ARGS__ })

/* The event that records a verdict, with no more of the action than the journal may keep. */
struct journal_event journal_event_of_action(const struct action *, const struct decision *);
struct recorded_decision decision_as_recorded(const struct decision *);

const char *journal_event_name(const struct journal_event *);
/* Whether it records a verdict on an action, repeats one, or asks for one. */
bool journal_event_has_action(const struct journal_event *);
/* Whether it is the first record of a verdict. An `http` event repeats its `request`. */
bool journal_event_is_action(const struct journal_event *);
bool journal_event_is_allowed(const struct journal_event *);
/* The seq at which a prompt was put to the user, or 0 while the approver has it. */
int64_t journal_event_asked_at(const struct journal_event *prompt);
/* The payload of a `request` or `http` event. For any other event, an empty one. */
const struct http_event *journal_event_http(const struct journal_event *);

/* Reads an object as an event of that type, and keeps a reference to the object. */
NEVER_NULL struct journal_event *journal_event_from_json(const char *type, const json_t *object);
/* Returns NULL if the line is no JSON object. */
struct journal_event *journal_event_parse(const char *line, size_t length);
json_t *journal_event_to_json(const struct journal_event *);
json_t *journal_event_fields(const struct journal_event *); /* Without seq, time and type. */
/* A prompt as `fumehood pending --json` lists it, and back. */
json_t *journal_event_to_pending(const struct journal_event *);
NEVER_NULL struct journal_event *journal_event_from_pending(const json_t *);
NEVER_NULL struct journal_event *journal_event_copy(const struct journal_event *);
void journal_event_free(struct journal_event *); /* Accepts NULL. */

enum event_type event_type_named(const char *name);
/* The table's entry for a key of an event in JSON, or NULL. */
const struct schema_field *event_field_of(const json_t *object, const char *key);

static inline void journal_event_release(struct journal_event **event)
{
	journal_event_free(*event);
}

#define scoped_event scoped(journal_event_release) struct journal_event

#endif
