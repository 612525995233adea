/*
 * The messages of the control socket. A client sends requests. The supervisor sends replies to
 * them, and notices at any time. To add a message, list its fields and add a row to its table.
 *
 * A client may meet a supervisor of another release, so keys and names must not change.
 */
#ifndef CORE_IPC_MESSAGES_H
#define CORE_IPC_MESSAGES_H

#include "core/event/status.h"

/* Zero denies once, so an answer with an unknown name in it fails closed. */
enum answer_verdict { ANSWER_DENY, ANSWER_ALLOW, ANSWER_MASK };
enum answer_scope { ANSWER_ONCE, ANSWER_SESSION, ANSWER_ALWAYS, ANSWER_LINE };

/* These end with NULL. */
extern const char *const answer_verdict_names[];
extern const char *const answer_scope_names[];

/* clang-format off */

/*
 * A row is WITH(TYPE, name, payload) or BARE(TYPE, name). The name is both what goes on the socket
 * and the member of the union that holds the payload.
 */
#define IPC_REQUESTS(WITH, BARE) \
	/* These get a reply only if they fail. */ \
	WITH(ATTACH, attach, ipc_size)		/* Join the session's first command. */ \
	WITH(EXEC, exec, ipc_exec)		/* Start another command and join it. */ \
	BARE(SSH, ssh)				/* Start sshd on pipes and join it. */ \
	WITH(RESIZE, resize, ipc_size) \
	WITH(CLOSE, close, ipc_close)		/* Close one of the command's pipes. */ \
	WITH(SIGNAL, signal, ipc_signal) \
	BARE(USAGE, usage)			/* Ask for a usage notice. */ \
	/* These always get a reply. */ \
	BARE(PENDING, pending)			/* List the prompts that wait. */ \
	WITH(SUBSCRIBE, subscribe, ipc_subscribe) /* Get the status as it changes. */ \
	WITH(ANSWER, answer, ipc_answer) \
	BARE(PAUSE, pause) \
	BARE(UNPAUSE, unpause) \
	BARE(HOLD, hold)			/* Freeze the jail until this client leaves. */ \
	BARE(RELEASE, release)			/* End that, and fail if it has lapsed. */ \
	BARE(STOP, stop) \
	WITH(RECORD, record, ipc_record)	/* Append an event to the journal. */ \
	BARE(LEARN, learn)			/* Read the host's files for secret values again. */ \
	BARE(VIEW, view)			/* Ask where the jail's mounts can be opened. */ \
	BARE(RELAX, relax)			/* Lift the restrictions that an alert added. */ \
	WITH(PASTE, paste, ipc_paste)		/* Paste into the first command's terminal. */ \
	BARE(MOUNTS, mounts)			/* Ask for the mount plan and namespace. */ \
	WITH(FORWARD, forward, ipc_port) \
	WITH(PUBLISH, publish, ipc_port) \
	WITH(UNPUBLISH, unpublish, ipc_port)

#define IPC_NOTICES(WITH, BARE) \
	WITH(PROGRESS, progress, ipc_progress)	/* The session is still starting. */ \
	WITH(ATTACHED, attached, ipc_attached) \
	WITH(SIZE, size, ipc_resized) \
	WITH(MISSED, missed, ipc_missed)	/* Play this output from the recording. */ \
	BARE(JOURNAL, journal)			/* The journal has grown. */ \
	BARE(DRAINED, drained)			/* The command is ready for more input. */ \
	WITH(USAGE, usage, ipc_usage) \
	WITH(STATUS, status, session_status) \
	WITH(EXIT, exit, ipc_end)		/* A command that `exec` started has ended. */ \
	WITH(END, end, ipc_end)			/* The session has ended. */

#define IPC_SIZE(F) \
	F(NUMBER, columns, .always = true) \
	F(NUMBER, rows, .always = true)

#define IPC_EXEC(F) \
	F(FLAG, terminal, .always = true)	/* If not, the command gets pipes. */ \
	F(INLINE(ipc_size), size) \
	F(TEXTS, argv)

#define IPC_CLOSE(F) F(INT, stream, .always = true)
#define IPC_SIGNAL(F) F(NUMBER, number, .key = "signal")
#define IPC_SUBSCRIBE(F) F(FLAG, is_brief, .key = "brief") /* No user is watching. */
#define IPC_PASTE(F) F(TEXT, text)

#define IPC_PORT(F) \
	F(NUMBER, port) \
	F(NUMBER, host_port)			/* For publish: the one to try first, or 0. */

#define IPC_ANSWER(F) \
	F(NUMBER, prompt) \
	F(ENUM(answer_verdict, answer_verdict_names), verdict, .always = true) \
	F(ENUM(answer_scope, answer_scope_names), scope, .always = true) \
	F(TEXT, note) \
	F(TEXT, pattern, .optional = true)	/* It is saved in place of the exact action. */ \
	F(FLAG, whole_server)			/* The pattern is that of the prompt's MCP server. */ \
	F(FLAG, only_check)			/* Check the pattern, and do not answer. */

#define IPC_RECORD(F) \
	F(TEXT, type) \
	F(JSON, fields)

#define IPC_PROGRESS(F) \
	F(TEXT, what) \
	F(NUMBER, done, .always = true) \
	F(NUMBER, total, .always = true)

#define IPC_ATTACHED(F) \
	F(TEXT, session) \
	F(FLAG, terminal, .always = true)

#define IPC_RESIZED(F) \
	F(INT, columns) \
	F(INT, rows) \
	F(FLAG, leader, .always = true)		/* This client answers the terminal's queries. */

#define IPC_MISSED(F) \
	F(NUMBER, from, .always = true)		/* Offsets into the recording. */ \
	F(NUMBER, to, .always = true)

#define IPC_USAGE(F) \
	F(NUMBER, cpu_ms, .always = true) \
	F(NUMBER, memory_bytes, .key = "memory", .always = true) \
	F(NUMBER, processes, .always = true)

/* An exit notice has only the status. */
#define IPC_END(F) \
	F(INT, status, .always = true) \
	F(FLAG, remove)				/* The session was started with --rm. */ \
	F(TEXT, hash)				/* The journal's last hash. */ \
	F(TEXT, failure)			/* The error that made the supervisor give up. */ \
	F(FLAG, in_setup)			/* The failure is that of a set-up command. */ \
	F(TEXT, cause)				/* The time limit or the alert that ended it. */

#define IPC_REPLY(F) \
	F(TEXT, error, .optional = true)	/* NULL if the request succeeded. */ \
	F(JSON, prompts)			/* For pending: as `fumehood pending --json`. */ \
	F(FLAG, paused)				/* For pending. */ \
	F(INT, host_port)			/* For publish. 0 means the jail's number. */ \
	F(JSON, restrictions)			/* For hold: the lines of SESSION_TIGHTENED. */ \
	F(JSON, plan)				/* For mounts, and `path` is the namespace. */ \
	F(TEXT, path)				/* For view: the jail's workspace. */ \
	F(TEXT, root)				/* For view: the jail's root directory. */

#define IPC_PAYLOADS(P) \
	P(ipc_size, IPC_SIZE) \
	P(ipc_exec, IPC_EXEC) \
	P(ipc_close, IPC_CLOSE) \
	P(ipc_signal, IPC_SIGNAL) \
	P(ipc_subscribe, IPC_SUBSCRIBE) \
	P(ipc_paste, IPC_PASTE) \
	P(ipc_port, IPC_PORT) \
	P(ipc_answer, IPC_ANSWER) \
	P(ipc_record, IPC_RECORD) \
	P(ipc_progress, IPC_PROGRESS) \
	P(ipc_attached, IPC_ATTACHED) \
	P(ipc_resized, IPC_RESIZED) \
	P(ipc_missed, IPC_MISSED) \
	P(ipc_usage, IPC_USAGE) \
	P(ipc_end, IPC_END) \
	P(ipc_reply, IPC_REPLY)

#define IPC_DECLARE(tag, FIELDS) SCHEMA_STRUCT(tag, FIELDS);
#define IPC_REQUEST_TYPE(TYPE, ...) REQUEST_##TYPE,
#define IPC_NOTICE_TYPE(TYPE, ...) NOTICE_##TYPE,
#define IPC_MEMBER(TYPE, name, payload) struct payload name;
#define IPC_NO_MEMBER(TYPE, name)

IPC_PAYLOADS(IPC_DECLARE)

enum ipc_request_type { REQUEST_NONE, IPC_REQUESTS(IPC_REQUEST_TYPE, IPC_REQUEST_TYPE) };
enum ipc_notice_type { NOTICE_NONE, IPC_NOTICES(IPC_NOTICE_TYPE, IPC_NOTICE_TYPE) };

struct ipc_request {
	enum ipc_request_type type;
	union { IPC_REQUESTS(IPC_MEMBER, IPC_NO_MEMBER) };
};

struct ipc_notice {
	enum ipc_notice_type type;
	union { IPC_NOTICES(IPC_MEMBER, IPC_NO_MEMBER) };
};

/* clang-format on */

struct frame;
struct wire;

/* These queue a message, which they only borrow. */
void ipc_add_request(struct wire *, const struct ipc_request *);
void ipc_add_notice(struct wire *, const struct ipc_notice *);
void ipc_add_reply(struct wire *, const struct ipc_reply *);

/*
 * The caller frees the result. A frame that holds no known message of that kind gives the type
 * REQUEST_NONE or NOTICE_NONE, or a reply with empty fields.
 */
struct ipc_request ipc_read_request(const struct frame *);
struct ipc_notice ipc_read_notice(const struct frame *);
struct ipc_reply ipc_read_reply(const struct frame *);

struct ipc_notice ipc_notice_take(struct ipc_notice *); /* Moves it, and leaves NOTICE_NONE. */
void ipc_request_free(struct ipc_request *);
void ipc_notice_free(struct ipc_notice *);
void ipc_reply_free(struct ipc_reply *);

#define scoped_ipc_request scoped(ipc_request_free) struct ipc_request
#define scoped_ipc_notice scoped(ipc_notice_free) struct ipc_notice
#define scoped_ipc_reply scoped(ipc_reply_free) struct ipc_reply

#endif
