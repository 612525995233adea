#include "core/watch/witness.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "core/base/file.h"
#include "core/base/loop.h"
#include "core/watch/call.h"

#define ARGV_BYTES_MAX (8 << 20)
#define AUXV_BYTES_MAX 4096

struct witness {
	int root;
	struct event *child_changed;
	struct claim *claims;
	size_t count;
	finding_fn *report;
	void *context;
};

static const char *proc_path(char out[48], pid_t pid, const char *name)
{
	snprintf(out, 48, "/proc/%d/%s", pid, name);
	return out;
}

#define PROC_PATH(pid, name) proc_path((char[48]){ 0 }, pid, name)

static int read_argv(pid_t pid, struct strlist *argv)
{
	scoped_buffer words = { 0 };

	if (file_read(AT_FDCWD, PROC_PATH(pid, "cmdline"), &words, ARGV_BYTES_MAX) < 0)
		return -1;
	for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1)
		strlist_add(argv, words.data + at);
	return argv->count ? 0 : -1;
}

/* The kernel's own copy of the path that it was given, or NULL. */
static char *read_named(pid_t pid)
{
	scoped_buffer vector = { 0 };
	struct call call = { .thread = pid };
	Elf64_auxv_t entry;

	file_read(AT_FDCWD, PROC_PATH(pid, "auxv"), &vector, AUXV_BYTES_MAX);
	for (size_t at = 0; at + sizeof(entry) <= vector.length; at += sizeof(entry)) {
		memcpy(&entry, vector.data + at, sizeof(entry));
		if (entry.a_type == AT_EXECFN)
			return call_read_path(&call, entry.a_un.a_val);
	}
	return NULL;
}

static bool ends_alike(const struct strlist *ran, size_t from, const struct strlist *claimed,
		       size_t claimed_from)
{
	if (ran->count + claimed_from != claimed->count + from)
		return false;
	while (from < ran->count && text_equal(ran->items[from], claimed->items[claimed_from++]))
		from++;
	return from == ran->count;
}

/* An interpreter gets its own words, then the file's path, then the arguments. */
static enum finding judge_interpreted(const struct witness *self, const struct claim *claim,
				      const struct strlist *ran)
{
	scoped_fd int fd = file_open_regular(self->root, claim->real_path + 1);
	scoped_free char *named = read_named(claim->process);
	const Elf64_Ehdr *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
	Elf64_Ehdr start = { 0 };
	int place = named ? text_index((const char *const *)ran->items + 1, named) : -1;
	bool is_read = fd >= 0 && read(fd, &start, sizeof(start)) > 0;
	bool is_script = memcmp(start.e_ident, "#!", 2) == 0;

	if (!named)
		return FINDING_UNCHECKED;
	/* With a folder's descriptor, the kernel puts its own name for that in front. */
	if (place < 0 || !(text_equal(named, claim->named) ||
			   (text_starts(named, "/dev/fd/") && text_ends(named, claim->named))))
		return FINDING_DIFFERS;
	if (ours && memcmp(start.e_ident, ELFMAG, SELFMAG) == 0 &&
	    start.e_machine == ours->e_machine)
		return FINDING_DIFFERS;
	/* binfmt_misc can be told to keep argv[0] as well. */
	if (!ends_alike(ran, (size_t)place + 2, &claim->argv, 1) &&
	    (is_script || !ends_alike(ran, (size_t)place + 2, &claim->argv, 0)))
		return FINDING_DIFFERS;
	return is_read ? FINDING_SAME : FINDING_UNCHECKED;
}

static enum finding judge(const struct witness *self, const struct claim *claim,
			  struct strlist *ran)
{
	const char *exe = PROC_PATH(claim->process, "exe");
	struct stat program;

	if (read_argv(claim->process, ran) < 0)
		return FINDING_UNCHECKED;
	/* Of a program that may be run but not read, only the arguments show. */
	if (stat(exe, &program) < 0)
		return ends_alike(ran, 0, &claim->argv, 0) ? FINDING_UNCHECKED : FINDING_DIFFERS;
	if (program.st_ino != claim->program.st_ino || program.st_dev != claim->program.st_dev) {
		scoped_free char *link = file_read_link(AT_FDCWD, exe);

		/* A file built anew since the verdict still has the name that the journal gives. */
		if (!text_equal(link, claim->real_path))
			return judge_interpreted(self, claim, ran);
	}
	return ends_alike(ran, 0, &claim->argv, 0) ? FINDING_SAME : FINDING_DIFFERS;
}

/* A thread that execs takes the number of its process. Returns that of the one that has news. */
static pid_t await_news(const struct claim *claim, int *status, int flags)
{
	pid_t pid = TEMP_FAILURE_RETRY(waitpid(claim->thread, status, __WALL | flags));

	return pid >= 0 || claim->thread == claim->process
		       ? pid
		       : TEMP_FAILURE_RETRY(waitpid(claim->process, status, __WALL | flags));
}

/* Returns whether the thread is ours no longer. */
static bool attend(const struct witness *self, struct claim *claim)
{
	scoped_strlist ran = { 0 };
	int status = 0;
	pid_t pid = await_news(claim, &status, WNOHANG);
	bool is_stopped = pid > 0 && WIFSTOPPED(status);
	enum finding finding = !is_stopped			   ? FINDING_UNCHECKED
			       : status >> 16 == PTRACE_EVENT_EXEC ? judge(self, claim, &ran)
								   : FINDING_FAILED;

	if (pid == 0)
		return false;
	if (finding == FINDING_DIFFERS)
		kill(pid, SIGKILL);
	if (finding != FINDING_SAME && claim->seq > 0)
		self->report(self->context, claim, finding, &ran);
	claim->seq = 0;
	/*
	 * A stop that is no event holds a signal, which has to go on. One that is dying stays ours.
	 */
	return !is_stopped ||
	       (finding != FINDING_DIFFERS &&
		ptrace(PTRACE_DETACH, pid, 0, status >> 16 ? 0L : (long)WSTOPSIG(status)) == 0);
}

static void claim_free(struct claim *claim)
{
	free(claim->named);
	free(claim->real_path);
	strlist_free(&claim->argv);
}

static void on_child_changed(evutil_socket_t number UNUSED, short what UNUSED, void *context)
{
	struct witness *self = context;

	for (size_t i = self->count; i--;) {
		struct claim claim = self->claims[i];

		/* A report can let other execs through, which moves the list. */
		if (!attend(self, &claim)) {
			self->claims[i] = claim;
			continue;
		}
		claim_free(&claim);
		self->claims[i] = self->claims[--self->count];
	}
}

struct witness *witness_new(struct event_base *loop, int jail_root, finding_fn *report,
			    void *context)
{
	struct witness *self = xcalloc(1, sizeof(*self));

	*self = (struct witness){ jail_root, loop_on_signal(loop, SIGCHLD, on_child_changed, self),
				  .report = report, .context = context };
	return self;
}

static struct claim *claim_of(const struct witness *self, pid_t thread)
{
	for (size_t i = 0; i < self->count; i++)
		if (self->claims[i].thread == thread)
			return &self->claims[i];
	return NULL;
}

bool witness_hold(struct witness *self, pid_t thread)
{
	struct claim *earlier, failed;

	if (ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) == 0)
		return true;
	/* It is ours already if its last exec failed, and it got here before we could stop it. */
	earlier = claim_of(self, thread);
	if (!earlier || ptrace(PTRACE_INTERRUPT, thread, 0, 0) < 0)
		return false;
	failed = *earlier;
	earlier->seq = 0;
	if (failed.seq > 0)
		self->report(self->context, &failed, FINDING_FAILED, &(struct strlist){ 0 });
	return true;
}

void witness_await(struct witness *self, struct claim *claim)
{
	struct claim *earlier = claim_of(self, claim->thread);

	/* An exec that fails would never stop by itself. */
	ptrace(PTRACE_INTERRUPT, claim->thread, 0, 0);
	/* The kernel gives an empty argv one empty word. */
	if (!claim->argv.count)
		strlist_add(&claim->argv, "");
	if (earlier)
		claim_free(earlier);
	*(earlier ? earlier : array_push(self->claims, self->count)) = *claim;
}

void witness_free(struct witness *self)
{
	/* A process is reaped only after its other threads, so none is waited for alone. */
	while (self->count) {
		for (size_t i = self->count; i--;) {
			int status = 0;
			pid_t pid = await_news(&self->claims[i], &status, WNOHANG);

			if (pid == 0 || (pid > 0 && WIFSTOPPED(status)))
				continue;
			claim_free(&self->claims[i]);
			self->claims[i] = self->claims[--self->count];
		}
		if (self->count)
			usleep(1000);
	}
	loop_drop(&self->child_changed);
	free(self->claims);
	free(self);
}
