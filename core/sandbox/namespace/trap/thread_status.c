#include "core/sandbox/namespace/trap/thread_status.h"

#include <signal.h>
#include <stdio.h>

#include "core/util/file.h"

#define STATUS_BYTES_MAX (1 << 20)
#define IGNORED_BY_DEFAULT                                                                         \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))
#define STOPPING_BY_DEFAULT                                                                        \
	(SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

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
