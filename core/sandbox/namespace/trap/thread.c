#include "core/sandbox/namespace/trap/thread.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "core/util/file.h"
#include "core/util/memory.h"

#define STATUS_BYTES_MAX (1 << 20)
#define IGNORED_BY_DEFAULT                                                                         \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))
#define STOPPING_BY_DEFAULT                                                                        \
	(SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

/* A thread in 32-bit mode has a smaller set, and the filter kills it at its first call. */
static bool transfer(enum __ptrace_request request, pid_t thread,
		     struct user_regs_struct *registers)
{
	struct iovec set = { registers, sizeof(*registers) };

	return ptrace(request, thread, (long)NT_PRSTATUS, &set) == 0 &&
	       set.iov_len == sizeof(*registers);
}

#if defined(__x86_64__)

bool registers_read_call(pid_t thread, struct stopped_call *out)
{
	struct user_regs_struct all = { 0 };

	if (!transfer(PTRACE_GETREGSET, thread, &all) || (int)all.orig_rax < 0)
		return false;
	*out = (struct stopped_call){ (int)all.orig_rax,
				      { all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9 },
				      (int64_t)all.rax };
	return true;
}

bool registers_write_call(pid_t thread, const struct stopped_call *call)
{
	struct user_regs_struct all = { 0 };

	if (!transfer(PTRACE_GETREGSET, thread, &all))
		return false;
	all.orig_rax = (uint64_t)call->number;
	all.rdi = call->arguments[0];
	all.rsi = call->arguments[1];
	all.rdx = call->arguments[2];
	all.r10 = call->arguments[3];
	all.r8 = call->arguments[4];
	all.r9 = call->arguments[5];
	all.rax = (uint64_t)call->result;
	return transfer(PTRACE_SETREGSET, thread, &all);
}

#elif defined(__aarch64__)

#define INSTRUCTION_SVC_0 0xd4000001U

/*
 * Before the stop, do_signal() has forgotten the call, put its first argument back in x0 and moved
 * pc back to the svc. The result is in a local variable there, out of a tracer's reach.
 */
bool registers_read_call(pid_t thread, struct stopped_call *out)
{
	struct user_regs_struct all = { 0 };
	uint64_t word;

	if (!transfer(PTRACE_GETREGSET, thread, &all))
		return false;
	/* An aligned word cannot reach into the next page. A failure reads as all ones. */
	word = (uint64_t)ptrace(PTRACE_PEEKTEXT, thread, (uintptr_t)(all.pc & ~7ULL), 0L);
	if ((uint32_t)(all.pc & 4 ? word >> 32 : word) != INSTRUCTION_SVC_0)
		return false;
	*out = (struct stopped_call){ .number = (int)all.regs[8], .result = -ERESTARTSYS };
	for (size_t i = 0; i < ARRAY_SIZE(out->arguments); i++)
		out->arguments[i] = all.regs[i];
	return true;
}

bool registers_write_call(pid_t thread UNUSED, const struct stopped_call *call UNUSED)
{
	return false;
}

#else
#error "Only x86-64 and arm64 are supported."
#endif

/* The kernel escapes a newline in the thread's name, so that cannot pass for a label. */
static const char *value_of(const struct buffer *text, const char *label)
{
	const char *line = strstr(buffer_text(text), label);

	return line ? line + strlen(label) : "";
}

static uint64_t signal_set(const struct buffer *text, const char *label)
{
	return strtoull(value_of(text, label), NULL, 16);
}

int thread_status_read(struct thread_status *out, pid_t thread)
{
	scoped_buffer text = { 0 };
	char path[32], *end;

	snprintf(path, sizeof(path), "/proc/%d/status", thread);
	if (file_read(AT_FDCWD, path, &text, STATUS_BYTES_MAX) < 0)
		return -1;
	*out = (struct thread_status){
		.pending = signal_set(&text, "\nSigPnd:") | signal_set(&text, "\nShdPnd:"),
		.blocked = signal_set(&text, "\nSigBlk:"),
		.caught = signal_set(&text, "\nSigCgt:"),
		.process = (pid_t)strtol(value_of(&text, "\nTgid:"), NULL, 10),
		.sleeps = strtoull(value_of(&text, "\nvoluntary_ctxt_switches:"), NULL, 10),
	};
	out->ignored = (signal_set(&text, "\nSigIgn:") | IGNORED_BY_DEFAULT) & ~out->caught;
	out->fatal = ~(out->caught | out->ignored | STOPPING_BY_DEFAULT);
	for (const char *at = value_of(&text, "\nNSpid:");
	     *at == '\t' && out->ids.count < PID_LEVELS_MAX; at = end)
		out->ids.at[out->ids.count++] = (pid_t)strtol(at, &end, 10);
	return 0;
}
