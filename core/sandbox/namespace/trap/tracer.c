#include "core/sandbox/namespace/trap/tracer.h"

#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "core/sandbox/namespace/trap/restart.h"
#include "core/sandbox/namespace/trap/thread.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/process.h"
#include "core/util/table.h"

#define OPTIONS                                                                                    \
	(PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |     \
	 PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL)
#define SYSCALL_STOP (SIGTRAP | 0x80)
/* This flag matches every tracee, but not the supervisor's children, which end with SIGCHLD. */
#define ONLY_TRACEES __WCLONE
#define SEIZE_TICK_MS 25
#define RESERVED_MS 1000 /* How long a debugger has to attach to a thread that we detached. */
#define SAMPLE_PERIOD_MS 200
#define SAMPLE_MS_PER_THREAD 8 /* Many threads are sampled less often, which bounds the cost. */
#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))

struct tracee {
	pid_t thread;
	int stop;		      /* The wait status of a stop that it is still in, or 0. */
	bool is_listening;	      /* It is in a group stop. */
	bool is_wanted;		      /* A debugger wants to attach to it. */
	struct allowed_exec *allowed; /* An exec whose outcome is not known yet. */
	struct restart restart;
	struct event *deadline; /* The timeout of a call that is being continued. */
	struct thread_ids ids;	/* Read when first needed. */
	pid_t process;		/* 0 until the first sample. */
	int64_t sampled_cpu_ns; /* What its process had used at the last sample. */
};

struct tracer {
	const struct jail *jail;
	bool is_paused;
	int child_signals;
	struct event *ready, *sampling;
	struct table tracees;
	pid_t *stopped; /* The threads to resume. */
	size_t stopped_count;
	struct table reserved; /* Threads that were detached for a debugger. */
	int64_t reserved_until_ms;
};

static struct tracee *find(const struct tracer *self, pid_t thread)
{
	return table_get(&self->tracees, NUMBER_KEY(thread));
}

static struct tracee *find_or_add(struct tracer *self, pid_t thread)
{
	struct tracee *tracee = find(self, thread);

	if (!tracee) {
		tracee = xcalloc(1, sizeof(*tracee));
		tracee->thread = thread;
		table_put(&self->tracees, NUMBER_KEY(thread), tracee);
	}
	return tracee;
}

static void tracee_free(void *context)
{
	struct tracee *tracee = context;

	if (tracee->allowed)
		allowed_exec_free(tracee->allowed);
	free(tracee->allowed);
	loop_drop(&tracee->deadline);
	free(tracee);
}

static void report_exec(const struct tracer *self, struct tracee *tracee, enum finding finding,
			const struct strlist *ran)
{
	scoped_free struct allowed_exec *allowed = tracee->allowed;

	if (!allowed)
		return;
	tracee->allowed = NULL;
	if (finding != FINDING_SAME && allowed->seq > 0)
		self->jail->hooks.exec_checked(self->jail->hooks.context,
					       &(struct exec_check){ finding, allowed->jail_pid,
								     allowed->seq,
								     allowed->real_path, ran });
	allowed_exec_free(allowed);
}

static void forget(struct tracer *self, pid_t thread)
{
	struct tracee *tracee = table_remove(&self->tracees, NUMBER_KEY(thread));

	if (!tracee)
		return;
	report_exec(self, tracee, FINDING_UNCHECKED, NULL);
	if (tracee->is_wanted)
		event_active(self->jail->revisit, EV_TIMEOUT, 0);
	tracee_free(tracee);
}

static int peek(pid_t thread, siginfo_t *report)
{
	return waitid(P_PID, (id_t)thread, report,
		      WEXITED | WSTOPPED | WNOHANG | WNOWAIT | ONLY_TRACEES);
}

/* The table can be out of date: a leader vanishes unreported when an untraced thread execs. */
static bool is_traced(pid_t thread)
{
	siginfo_t info;

	return peek(thread, &info) == 0;
}

static bool has_report(pid_t thread)
{
	siginfo_t info = { 0 };

	return peek(thread, &info) == 0 && info.si_pid;
}

static sigjmp_buf seize_escape;
static volatile sig_atomic_t seize_ticks;

/* The first tick is ignored, because it may only mean that the supervisor was not scheduled. */
static void on_seize_tick(int number UNUSED)
{
	if (seize_ticks++ == 1)
		siglongjmp(seize_escape, 1);
}

/*
 * PTRACE_SEIZE waits for an exec in the same process, which may itself be waiting for this tracer
 * or a debugger to reap a thread. The call restarts after any signal handler, so only siglongjmp
 * can end the wait.
 */
static bool seize_in_time(pid_t thread)
{
	seize_ticks = 0;
	if (sigsetjmp(seize_escape, 1)) {
		process_limit_wait(0);
		return false;
	}
	process_limit_wait(SEIZE_TICK_MS);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_seize_tick }, NULL);
	ptrace(PTRACE_SEIZE, thread, 0L, (long)OPTIONS);
	process_limit_wait(0);
	return true;
}

bool tracer_interrupt(pid_t thread)
{
	return ptrace(PTRACE_INTERRUPT, thread, 0L, 0L) == 0;
}

/* Returns false if it timed out. */
static bool seize(struct tracer *self, pid_t thread)
{
	bool is_in_time = seize_in_time(thread);

	if (is_traced(thread)) {
		find_or_add(self, thread);
		if (self->is_paused)
			tracer_interrupt(thread);
	}
	return is_in_time;
}

bool tracer_would_adopt(const struct tracer *self, pid_t thread)
{
	return !find(self, thread) && thread != self->jail->init &&
	       !(table_has(&self->reserved, NUMBER_KEY(thread)) &&
		 clock_steady_ms() < self->reserved_until_ms);
}

void tracer_adopt(struct tracer *self, pid_t thread, pid_t process)
{
	scoped_free char *path = xasprintf("/proc/%d/task", process);
	scoped_fd int tasks = -1;
	scoped_strlist names = { 0 };
	uint64_t other;

	if (!seize(self, thread) || !find(self, thread) ||
	    (tasks = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return;
	file_list(tasks, "", &names);
	/* A signal of 0 proves that the number is still that of a thread in this process. */
	for (size_t i = 0; i < names.count; i++)
		if (text_number(names.items[i], INT32_MAX, &other) &&
		    tracer_would_adopt(self, (pid_t)other) &&
		    tgkill(process, (pid_t)other, 0) == 0 && !seize(self, (pid_t)other))
			return;
}

bool tracer_hold_exec(struct tracer *self, pid_t thread, pid_t process)
{
	if (!is_traced(thread)) {
		forget(self, thread);
		tracer_adopt(self, thread, process);
		return find(self, thread) != NULL;
	}
	/* The thread's previous exec failed, and it made this one before it could be stopped. */
	report_exec(self, find_or_add(self, thread), FINDING_FAILED, NULL);
	return true;
}

void tracer_await_exec(struct tracer *self, struct allowed_exec *allowed)
{
	struct tracee *tracee = find_or_add(self, allowed->thread);

	/*
	 * A failed exec causes no stop, so the thread is interrupted unless it has stopped already.
	 */
	if (!has_report(allowed->thread))
		tracer_interrupt(allowed->thread);
	/* The kernel gives an empty argv one empty word. */
	if (!allowed->argv.count)
		strlist_add(&allowed->argv, "");
	tracee->allowed = xcalloc(1, sizeof(*allowed));
	*tracee->allowed = *allowed;
}

void tracer_note_continue(struct tracer *self, pid_t thread)
{
	struct tracee *tracee = find(self, thread);

	if (tracee)
		restart_on_answer(&tracee->restart, thread);
}

bool tracer_has_fatal_signal(const struct tracer *self, pid_t thread)
{
	const struct tracee *tracee = find(self, thread);
	struct thread_status status;

	if (!tracee || self->is_paused || thread_status_read(&status, thread) < 0)
		return false;
	if (tracee->restart.phase != RESTART_IDLE)
		status.blocked = tracee->restart.own_mask;
	return status.pending & status.fatal & ~status.blocked;
}

bool tracer_release(struct tracer *self, pid_t thread)
{
	struct tracee *tracee = find(self, thread);

	if (!tracee || !tracer_interrupt(thread))
		return false;
	tracee->is_wanted = true;
	return true;
}

static bool has_number(struct tracee *tracee, int level, pid_t number)
{
	struct thread_status status;

	if (!tracee->ids.count && thread_status_read(&status, tracee->thread) == 0)
		tracee->ids = status.ids;
	return level < tracee->ids.count && tracee->ids.at[level] == number;
}

/*
 * A thread in a sibling pid namespace may have the same id. It is detached too, and seized again.
 */
bool tracer_release_target(struct tracer *self, pid_t debugger, pid_t target)
{
	struct thread_status status;
	bool is_any_traced = false;

	if (thread_status_read(&status, debugger) < 0 || !status.ids.count)
		return false;
	table_foreach(entry, &self->tracees) {
		struct tracee *tracee = entry->value;

		if (tracee->thread != debugger && has_number(tracee, status.ids.count - 1, target))
			is_any_traced |= tracer_release(self, tracee->thread);
	}
	return is_any_traced;
}

/* A thread that execs takes its process's id, and the old leader vanishes without a report. */
static void note_exec(struct tracer *self, pid_t process)
{
	unsigned long former = (unsigned long)process;
	scoped_strlist ran = { 0 };
	struct tracee *tracee;
	enum finding finding;

	ptrace(PTRACE_GETEVENTMSG, process, 0L, &former);
	if ((pid_t)former != process) {
		forget(self, process);
		tracee = table_remove(&self->tracees, NUMBER_KEY(former));
		if (tracee) {
			tracee->thread = process;
			tracee->ids.count = 0;
			table_put(&self->tracees, NUMBER_KEY(process), tracee);
		}
	}
	tracee = find_or_add(self, process);
	if (!tracee->allowed)
		return;
	finding = exec_verify(self->jail->sandbox.root, tracee->allowed, &ran);
	if (finding == FINDING_DIFFERS)
		kill(process, SIGKILL);
	report_exec(self, tracee, finding, &ran);
}

static void note_fork(const struct tracer *self, pid_t thread)
{
	unsigned long child;

	if (ptrace(PTRACE_GETEVENTMSG, thread, 0L, &child) == 0)
		processes_note_fork(self->jail->processes, thread, (pid_t)child);
}

static void note_status(struct tracer *self, pid_t thread, int status)
{
	struct tracee *tracee;

	if (!WIFSTOPPED(status)) {
		forget(self, thread);
		processes_note_exit(self->jail->processes, thread, status);
		return;
	}
	if (status >> 16 == PTRACE_EVENT_EXEC)
		note_exec(self, thread);
	if (status >> 16 == PTRACE_EVENT_FORK || status >> 16 == PTRACE_EVENT_VFORK)
		note_fork(self, thread);
	tracee = find_or_add(self, thread);
	report_exec(self, tracee, FINDING_FAILED, NULL);
	tracee->stop = status;
	*array_push(self->stopped, self->stopped_count) = thread;
}

/* A fault does not kill the traced init of a pid namespace, which would repeat it for ever. */
static bool is_fatal_fault(const struct tracer *self, pid_t thread, int signal)
{
	struct thread_status status;

	return self->jail->nests && signal && (FAULTS & SIGNAL_BIT(signal)) &&
	       thread_status_read(&status, thread) == 0 && (status.fatal & SIGNAL_BIT(signal));
}

static void detach(struct tracer *self, pid_t thread, int signal)
{
	int64_t now_ms = clock_steady_ms();

	/* This fails if it was killed meanwhile, and then its end is still to be reported. */
	if (ptrace(PTRACE_DETACH, thread, 0L, (long)signal) < 0)
		return;
	if (now_ms >= self->reserved_until_ms)
		table_free(&self->reserved, NULL);
	table_put(&self->reserved, NUMBER_KEY(thread), NULL);
	self->reserved_until_ms = now_ms + RESERVED_MS;
	forget(self, thread);
}

static void on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct tracee *tracee = context;

	restart_interrupt(&tracee->restart, tracee->thread);
}

static void set_deadline(const struct tracer *self, struct tracee *tracee)
{
	const int64_t deadline_ms = restart_deadline_ms(&tracee->restart);

	loop_drop(&tracee->deadline);
	if (!deadline_ms)
		return;
	tracee->deadline = evtimer_new(event_get_base(self->ready), on_deadline, tracee);
	/* If it fires too soon, the call is continued once more. */
	loop_soon(tracee->deadline, (int)MIN(MAX(deadline_ms - clock_steady_ms(), 0), INT_MAX));
}

/* Returns 0 if it is not known. `known` keeps the result for the process's other threads. */
static int64_t process_cpu_ns(struct table *known, pid_t process)
{
	intptr_t used = (intptr_t)table_get(known, NUMBER_KEY(process));
	struct timespec time;
	clockid_t clock;

	if (!used && process && clock_getcpuclockid(process, &clock) == 0 &&
	    clock_gettime(clock, &time) == 0) {
		used = (intptr_t)clock_from_timespec(time);
		table_put(known, NUMBER_KEY(process), (void *)used);
	}
	return used;
}

/* A thread's status is slow to read, and cannot have changed if its process has not run. */
static void on_sampling(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct tracer *self = context;
	scoped_table cpu = { 0 };
	int period_ms = 0;

	table_foreach(entry, &self->tracees) {
		struct tracee *tracee = entry->value;
		const int64_t cpu_ns = process_cpu_ns(&cpu, tracee->process);
		struct thread_status status;

		period_ms += SAMPLE_MS_PER_THREAD;
		if (tracee->stop || (cpu_ns && cpu_ns == tracee->sampled_cpu_ns) ||
		    thread_status_read(&status, tracee->thread) < 0 || has_report(tracee->thread))
			continue;
		restart_note_sleeps(&tracee->restart, status.sleeps);
		tracee->process = status.process;
		tracee->sampled_cpu_ns = cpu_ns;
	}
	loop_soon(self->sampling, MAX(period_ms, SAMPLE_PERIOD_MS));
}

static void resume(struct tracer *self, struct tracee *tracee)
{
	const int event = tracee->stop >> 16, cause = WSTOPSIG(tracee->stop);
	struct restart *restart = &tracee->restart;
	const pid_t thread = tracee->thread;
	int signal = 0;

	tracee->stop = 0;
	tracee->is_listening = event == PTRACE_EVENT_STOP && cause != SIGTRAP;
	if (cause == SYSCALL_STOP)
		restart_on_syscall(restart, thread);
	else if (!event)
		signal = restart_on_signal(restart, thread, cause, &self->jail->filter);
	else if (event == PTRACE_EVENT_STOP && !tracee->is_listening && !tracee->is_wanted)
		restart_on_interrupt(restart, thread);
	set_deadline(self, tracee);

	if (restart->phase == RESTART_IDLE &&
	    (tracee->is_wanted || is_fatal_fault(self, thread, signal))) {
		detach(self, thread, signal);
		return;
	}
	/* A call that is being continued could block for long, and any stop clears an interrupt. */
	if (tracee->is_wanted && restart->phase == RESTART_RUNNING && !restart->held.si_signo)
		tracer_interrupt(thread);
	ptrace(tracee->is_listening		      ? PTRACE_LISTEN
	       : restart_needs_syscall_stops(restart) ? PTRACE_SYSCALL
						      : PTRACE_CONT,
	       thread, 0L, (long)signal);
}

/* Threads are resumed only after all reports are read, so that none can starve the loop. */
static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct tracer *self = context;
	struct signalfd_siginfo ignored;
	ssize_t length UNUSED = read(self->child_signals, &ignored, sizeof(ignored));
	pid_t thread;
	int status;

	while ((thread = waitpid(-1, &status, WNOHANG | ONLY_TRACEES)) > 0)
		note_status(self, thread, status);
	while (self->stopped_count && !self->is_paused) {
		struct tracee *tracee = find(self, self->stopped[--self->stopped_count]);

		if (tracee && tracee->stop)
			resume(self, tracee);
	}
}

void tracer_pause(struct tracer *self, bool paused)
{
	self->is_paused = paused;
	if (!paused) {
		event_active(self->ready, EV_READ, 0);
		return;
	}
	table_foreach(entry, &self->tracees) {
		struct tracee *tracee = entry->value;

		if (!tracee->is_listening)
			restart_interrupt(&tracee->restart, tracee->thread);
	}
}

struct tracer *tracer_new(struct event_base *loop, const struct jail *jail)
{
	struct tracer *self = xcalloc(1, sizeof(*self));
	sigset_t child_changed;

	sigemptyset(&child_changed);
	sigaddset(&child_changed, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_changed, NULL);
	*self = (struct tracer){
		.jail = jail,
		.child_signals = signalfd(-1, &child_changed, SFD_NONBLOCK | SFD_CLOEXEC),
	};
	/* Without the signalfd, the first tracee would stay stopped forever. */
	if (self->child_signals < 0)
		abort();
	self->ready = loop_on_readable(loop, self->child_signals, on_ready, self);
	self->sampling = evtimer_new(loop, on_sampling, self);
	if (REGISTERS_ARE_WRITABLE)
		loop_soon(self->sampling, SAMPLE_PERIOD_MS);
	return self;
}

void tracer_free(struct tracer *self)
{
	pid_t thread;
	int status;

	while ((thread = TEMP_FAILURE_RETRY(waitpid(-1, &status, ONLY_TRACEES))) > 0)
		if (!WIFSTOPPED(status))
			processes_note_exit(self->jail->processes, thread, status);
	loop_drop(&self->ready);
	loop_drop(&self->sampling);
	close_fd(&self->child_signals);
	table_free(&self->tracees, tracee_free);
	table_free(&self->reserved, NULL);
	free(self->stopped);
	free(self);
}
