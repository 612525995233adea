/*
 * The interface to a jail, whatever isolates it. A back end (backend.h) builds the jail, runs
 * commands in it, and reports what they try to do as traps. The jail dies with the process that
 * started it.
 */
#ifndef CORE_SANDBOX_SANDBOX_H
#define CORE_SANDBOX_SANDBOX_H

#include <netinet/in.h>
#include <sys/ioctl.h>

#include "core/event/action.h"
#include "core/sandbox/cgroup.h"
#include "core/sandbox/plan.h"
#include "core/sandbox/process_list.h"

#define SANDBOX_EVERY_PROCESS (-1)

struct event_base;

enum isolation { ISOLATION_NAMESPACE };

/* What to build. The sandbox borrows the pointers only until sandbox_start() returns. */
struct sandbox_spec {
	enum isolation isolation;
	const struct mount_plan *plan;
	const char *session_path;
	const char *cwd; /* Commands start here if they can, and else in the workspace. */
	struct limits limits;
	const struct cgroup *cgroup;
	bool trap_writes, trap_reads;
	/* Shell commands that run in turn on the first command's streams, before it does. Or NULL.
	 */
	const struct strlist *setup;
};

struct sandbox_command {
	const struct strlist *argv, *environment;
	/* The contents of files that only this command can read, or NULL. See private_files.h. */
	const struct strlist *files;
};

/* The sandbox owns these descriptors. Each is -1 until the call that waits for it has returned. */
struct sandbox {
	const struct sandbox_backend *backend;
	int dns, listener, icmp; /* The gateway's sockets in the jail's network. */
	int root;		 /* The jail's root directory. */
	int mounts; /* The mount namespace, which keeps the mounts once the processes are gone. */
};

/* What an exec gives a process, and what its children inherit. */
struct process_context {
	int64_t command; /* The seq of the exec, or 0 if it is not known. */
	int64_t author;	 /* The seq of the outermost command that covers it, or else its own. */
	int64_t line;	 /* The seq of the `sh -c` or lone command that it is part of, or 0. */
	uint64_t relayed_input; /* The back end's name for a stdin from trap_interpose(), or 0. */
	int server; /* One more than the index of the MCP server that it is part of, or 0. */
	enum role role;
	bool covered, housekeeping;
	bool by_user; /* It descends from a command other than the first, and not from an assistant.
		       */
};

/* An action that waits for its verdict. Only the thread that attempted it is blocked. */
struct trap {
	struct action action;
	pid_t pid;			/* The host's number for the process. */
	struct process_context context; /* The process's context before the action. */
	int socket;			/* For a connect, a copy of the jail's socket. */
	struct in6_addr address;	/* For a connect, the destination. */
	void *handler; /* The module that is deciding on it. The back end ignores this. */

	/*
	 * The handle by which the trap is answered. Only the back end interprets `id` and `state`.
	 * A trap that has only `sandbox` and `pid` can still send its process a message.
	 */
	struct sandbox *sandbox;
	uint64_t id;
	void *state;
};

/* What it takes to stand between a process and the client that started it. */
struct interposition {
	/*
	 * From the client, to the client, from the process, and to the process. Each is in
	 * non-blocking mode, unless it is a socket, whose mode the jail shares.
	 */
	int fds[4];
	struct trap client; /* It needs no answer, and owns nothing. */
};

enum finding { FINDING_SAME, FINDING_DIFFERS, FINDING_FAILED, FINDING_UNCHECKED };

/* The result of comparing what an exec ran with what was allowed. */
struct exec_check {
	enum finding finding;
	int jail_pid;
	int64_t seq;		   /* The exec's event. */
	const char *real_path;	   /* The program that was allowed. */
	const struct strlist *ran; /* For FINDING_DIFFERS, the argv of the process, now killed. */
};

struct sandbox_hooks {
	/* The hook owns the trap, and must answer and free it, now or later. */
	void (*trapped)(void *context, struct trap *);
	/* A process began to listen on the TCP port in the trap's action. */
	void (*listens)(void *context, const struct trap *);
	/* A process is connecting to this TCP port of the jail's own loopback. */
	void (*connects_inside)(void *context, int port);
	/* A process made a system call that the jail always refuses. */
	void (*refused)(void *context, const struct trap *, const char *call);
	/* A process that made an exec has ended. The code is -1 if it is not known. */
	void (*process_ended)(void *context, int jail_pid, int code);
	/* An exec was checked, and the finding is not FINDING_SAME. */
	void (*exec_checked)(void *context, const struct exec_check *);
	/* A command from sandbox_spawn() has ended. The jail ends with command 0. */
	void (*command_ended)(void *context, int command, int status);
	/*
	 * This set-up command has failed, or it was the last and no process is left. Nothing runs
	 * until sandbox_finish_setup().
	 */
	void (*setup_ended)(void *context, size_t step, int status);
	void *context;
};

/* What the back end needs to describe actions. */
struct watch_spec {
	const char *workspace;
	const struct strlist *forwarded; /* The ports of localhost that lead to the host's. */
	struct strlist assistants;	 /* Names of programs. The sandbox takes them over. */
	const char *home;		 /* Reads beneath it are actions, unless it is NULL. */
	const struct mount_plan
		*plan;		  /* A connect to one of its sockets is an action with a path. */
	bool starts_with_command; /* The first program is not taken for the assistant. */
	/* Connects to these ports of localhost count as forwarded, but lead back into the jail. */
	const struct strlist *inspected;
};

/*
 * Starting takes three calls, so that the caller can work while the jail is built. The first sets
 * *out even if it fails. It is the only call that starts a process, and the jail dies with the
 * thread that makes it.
 */
int sandbox_start(struct sandbox **out, const struct sandbox_spec *, struct error *);
int sandbox_await_network(struct sandbox *, struct error *);
int sandbox_await_root(struct sandbox *, struct error *);
/* Calls the hooks from the loop. Until then, each command waits at its exec. */
void sandbox_watch(struct sandbox *, struct event_base *, struct watch_spec, struct sandbox_hooks);

/*
 * Starts a command, on a terminal if there is a size, and returns its number, counted from 0.
 * The caller owns the three streams. With a terminal, the third is -1.
 */
int sandbox_spawn(struct sandbox *, const struct sandbox_command *, const struct winsize *,
		  int streams[3], struct error *);
void sandbox_finish_setup(struct sandbox *); /* Starts the first command. */
/* Signals a command's process group, or SANDBOX_EVERY_PROCESS. */
void sandbox_signal(struct sandbox *, int command, int signal);
void sandbox_freeze(struct sandbox *, bool frozen);
/* Lists the jail's processes and what each uses. Any thread may call it. */
struct process_list sandbox_usage(const struct sandbox *);
/* Returns a new TCP socket in the jail's network, or -1. */
int sandbox_socket(struct sandbox *, int family);
/*
 * Describes the process that connected a Unix socket, as a trap that needs no answer and can be
 * told things. Returns false if that is no process of the jail.
 */
bool sandbox_find_peer(struct sandbox *, int socket, struct trap *);

void sandbox_kill(struct sandbox *); /* It does not wait, and may be called more than once. */

/* Ending takes these calls, in this order. The sandbox's memory lasts until the process exits. */
void sandbox_wait(struct sandbox *);	/* Kills every process, and waits. Accepts NULL. */
void sandbox_unwatch(struct sandbox *); /* Reports the last exits. No hook is called after it. */
void sandbox_unmount(struct sandbox *);

bool trap_is_waiting(const struct trap *);  /* False once its thread was killed. */
bool trap_has_process(const struct trap *); /* False once its process has ended. */
/*
 * Arranges to stop the process after its exec, and to compare what it runs with what was allowed.
 * If that is impossible, it sets exec.unchecked, so call it before recording an allowed exec.
 */
void trap_hold(struct trap *);
/* Adds each NAME=VALUE that an exec is to get, as far as they can be read. */
void trap_read_environment(const struct trap *, struct strlist *out);
/*
 * Gives a process that waits at its exec a new stdin and stdout. Returns 1, and the caller owns the
 * descriptors. Returns 0 if that is not needed: its stdin comes from an earlier call, is empty, or
 * is the user's terminal. The error's message calls the process "it".
 */
int trap_interpose(struct trap *, struct interposition *, struct error *);
/* Lets the action go ahead. `seq` is the number of its event. */
void trap_allow(struct trap *, int64_t seq);
/*
 * Completes a TCP connect, and returns the other end of the jail's connection, or -1. Either way,
 * pass *code to trap_return: it is 0, EINPROGRESS or an error.
 */
int trap_accept(struct trap *, int *code);
/* Ends the call with an errno, or with success for 0, without letting the kernel run it. */
void trap_return(const struct trap *, int code);
/* Tells the process why it was refused. The trap may have been answered already. */
void trap_explain(const struct trap *, const struct decision *);
/* Tells the process of a failure that is not a verdict. */
void trap_tell(const struct trap *, const char *problem);
void trap_free(struct trap *); /* The trap must have been answered. */

#endif
