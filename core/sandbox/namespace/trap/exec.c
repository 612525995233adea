#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "core/sandbox/namespace/trap/call.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define ARGV_BYTES_MAX (8 << 20)
#define AUXV_BYTES_MAX 4096
#define PROC_PATH(pid, name) proc_path((char[48]){ 0 }, pid, name)

/* Multi-call binaries, which choose the program by argv[0]. */
static const char *const multi_call_binaries[] = { "busybox", "coreutils", "toybox", NULL };

/* A file that the jail could have written is no shell, whatever it is called. */
static bool is_shell(const struct action *action, const struct location *program,
		     const struct trapped_call *call)
{
	const char *name = path_base(action->exec.path), *real_name = path_base(program->path);

	return (role_is_shell_name(real_name) ||
		(action->by_user && role_is_sshd_name(real_name)) ||
		(text_index(multi_call_binaries, real_name) >= 0 && role_is_shell_name(name) &&
		 action->exec.argv.count &&
		 text_equal(path_base(action->exec.argv.items[0]), name))) &&
	       location_is_read_only(program, call);
}

/* Returns "node" for both "#!/usr/bin/node" and "#!/usr/bin/env -S node --flag". */
static char *read_interpreter(const struct trapped_call *call, const char *path)
{
	scoped_fd int fd = file_open_regular(call->root, path + 1);
	char line[256] = "", *state;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !text_starts(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	for (char *word = strtok_r(line + 2, " \t", &state); word;
	     word = strtok_r(NULL, " \t", &state))
		if (*word != '-' && !strchr(word, '=') && !text_equal(path_base(word), "env"))
			return xstrdup(path_base(word));
	return NULL;
}

static bool runs_assistant(const struct action *action, const struct trapped_call *call,
			   const struct assistant *assistant)
{
	scoped_location script = { 0 };
	size_t first = 1;

	if (text_equal(action->exec.real_path, assistant->real_path))
		return true;
	if (!text_equal(path_base(action->exec.path), assistant->interpreter))
		return false;
	while (first < action->exec.argv.count && *action->exec.argv.items[first] == '-')
		first++;
	return first < action->exec.argv.count &&
	       resolve_path(&script, call, AT_FDCWD, action->exec.argv.items[first], true) == 0 &&
	       text_equal(script.path, assistant->real_path);
}

static enum role find_role(const struct action *action, const struct location *program,
			   const struct trapped_call *call, struct assistant *assistant)
{
	bool first = !assistant->started;

	assistant->started = true;
	if (call->process->context.role == ROLE_ASSISTANT &&
	    runs_assistant(action, call, assistant))
		return ROLE_ASSISTANT;
	/* A launcher script execs a binary of the same name, which was installed with it. */
	if (call->process->context.role == ROLE_ASSISTANT && location_is_read_only(program, call) &&
	    text_equal(path_base(action->exec.path) + (*path_base(action->exec.path) == '.'),
		       assistant->name))
		return ROLE_ASSISTANT;
	if (is_shell(action, program, call))
		return ROLE_SHELL;
	if (!first && (call->process->context.covered ||
		       !strlist_has(assistant->programs, path_base(action->exec.path)) ||
		       !location_is_read_only(program, call)))
		return ROLE_COMMAND;
	/* A helper that a profile names does not replace the assistant that runs it. */
	if (call->process->context.role == ROLE_ASSISTANT)
		return ROLE_ASSISTANT;
	free(assistant->name);
	free(assistant->real_path);
	free(assistant->interpreter);
	assistant->name = xstrdup(path_base(action->exec.path));
	assistant->real_path = xstrdup(program->path);
	assistant->interpreter = read_interpreter(call, program->path);
	return ROLE_ASSISTANT;
}

/* Returns the path that the call gave, or the real path if the call named only a descriptor. */
static char *given_path(const struct trapped_call *call, int dir, const char *path,
			const char *real)
{
	scoped_free char *directory = *path == '/' ? xstrdup("/") : resolve_directory(call, dir);
	scoped_free char *joined = path_join(directory ? directory : "/", path);
	char *given = path_normalise(joined);

	if (*path && !path_beneath(given, "/proc") && !path_beneath(given, "/dev"))
		return given;
	free(given);
	return xstrdup(real);
}

enum decoded decode_exec(struct action *action, struct allowed_exec *allowed,
			 struct trapped_call *call, struct assistant *assistant)
{
	bool at = call->number == SYS_execveat;
	int dir = at ? (int)call->arguments[0] : AT_FDCWD;
	int flags = at ? (int)call->arguments[4] : 0;
	scoped_free char *path = call_read_path(call, call->arguments[at]);
	scoped_location program = { 0 };

	if (!path || resolve_path(&program, call, dir, path, !(flags & AT_SYMLINK_NOFOLLOW)) < 0)
		return DECODED_FAILURE;
	/*
	 * The supervisor returns these errors itself, so that the file cannot appear after the
	 * check.
	 */
	errno = !program.exists || (!*path && !(flags & AT_EMPTY_PATH))		       ? ENOENT
		: S_ISLNK(program.status.st_mode)				       ? ELOOP
		: !S_ISREG(program.status.st_mode) || !(program.status.st_mode & 0111) ? EACCES
										       : 0;
	if (errno || call_read_argv(call, call->arguments[at + 1], &action->exec.argv) < 0)
		return DECODED_FAILURE;
	*allowed = (struct allowed_exec){ call->thread,
					  call->process->pid,
					  call->process->jail_pid,
					  .named = xstrdup(path),
					  .program = program.status,
					  .environment = call->arguments[at + 2] };
	action->type = ACTION_EXEC;
	action->exec.path = given_path(call, dir, path, program.path);
	action->exec.real_path = xstrdup(program.path);
	action->exec.cwd = resolve_directory(call, AT_FDCWD);
	action->exec.role = find_role(action, &program, call, assistant);
	action->covered = call->process->context.covered;
	/* An assistant's work is its own, whoever started it. */
	action->by_user &= action->exec.role != ROLE_ASSISTANT &&
			   !strlist_has(assistant->programs, path_base(action->exec.path));
	action->exec.on_socket = action->exec.role == ROLE_SHELL &&
				 text_ends(action->exec.path, "sh") &&
				 decode_leaves_jail(call->process, STDIN_FILENO);
	return DECODED_ACTION;
}

static const char *proc_path(char out[48], pid_t pid, const char *name)
{
	snprintf(out, 48, "/proc/%d/%s", pid, name);
	return out;
}

static int read_argv(pid_t pid, struct strlist *argv)
{
	scoped_buffer words = { 0 };

	if (file_read(AT_FDCWD, PROC_PATH(pid, "cmdline"), &words, ARGV_BYTES_MAX) < 0)
		return -1;
	for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1)
		strlist_add(argv, words.data + at);
	return argv->count ? 0 : -1;
}

/* Returns the kernel's own copy of the path that the exec was given, or NULL. */
static char *read_exec_path(pid_t pid)
{
	scoped_buffer vector = { 0 };
	struct trapped_call call = { .thread = pid };
	Elf64_auxv_t entry;

	file_read(AT_FDCWD, PROC_PATH(pid, "auxv"), &vector, AUXV_BYTES_MAX);
	for (size_t at = 0; at + sizeof(entry) <= vector.length; at += sizeof(entry)) {
		memcpy(&entry, vector.data + at, sizeof(entry));
		if (entry.a_type == AT_EXECFN)
			return call_read_path(&call, entry.a_un.a_val);
	}
	return NULL;
}

static bool tails_match(const struct strlist *ran, size_t from, const struct strlist *expected,
			size_t expected_from)
{
	if (ran->count + expected_from != expected->count + from)
		return false;
	while (from < ran->count && text_equal(ran->items[from], expected->items[expected_from++]))
		from++;
	return from == ran->count;
}

/* An interpreter's argv is its own arguments, the script's path, and the script's arguments. */
static enum finding verify_interpreted(int jail_root, const struct allowed_exec *allowed,
				       const struct strlist *ran)
{
	scoped_fd int fd = file_open_regular(jail_root, allowed->real_path + 1);
	scoped_free char *named = read_exec_path(allowed->process);
	const Elf64_Ehdr *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
	Elf64_Ehdr start = { 0 };
	int place = named ? text_index((const char *const *)ran->items + 1, named) : -1;
	bool is_read = fd >= 0 && read(fd, &start, sizeof(start)) > 0;
	bool is_script = memcmp(start.e_ident, "#!", 2) == 0;

	if (!named)
		return FINDING_UNCHECKED;
	/* For execveat with a directory, the kernel prefixes the path with /dev/fd/N. */
	if (place < 0 || !(text_equal(named, allowed->named) ||
			   (text_starts(named, "/dev/fd/") && text_ends(named, allowed->named))))
		return FINDING_DIFFERS;
	if (ours && memcmp(start.e_ident, ELFMAG, SELFMAG) == 0 &&
	    start.e_machine == ours->e_machine)
		return FINDING_DIFFERS;
	/* binfmt_misc can be told to keep argv[0] as well. */
	if (!tails_match(ran, (size_t)place + 2, &allowed->argv, 1) &&
	    (is_script || !tails_match(ran, (size_t)place + 2, &allowed->argv, 0)))
		return FINDING_DIFFERS;
	return is_read ? FINDING_SAME : FINDING_UNCHECKED;
}

enum finding exec_verify(int jail_root, const struct allowed_exec *allowed, struct strlist *ran)
{
	const char *exe = PROC_PATH(allowed->process, "exe");
	struct stat program;

	if (read_argv(allowed->process, ran) < 0)
		return FINDING_UNCHECKED;
	/* If the program is executable but not readable, only its arguments can be checked. */
	if (stat(exe, &program) < 0)
		return tails_match(ran, 0, &allowed->argv, 0) ? FINDING_UNCHECKED : FINDING_DIFFERS;
	if (program.st_ino != allowed->program.st_ino ||
	    program.st_dev != allowed->program.st_dev) {
		scoped_free char *link = file_read_link(AT_FDCWD, exe);

		/*
		 * A file that was rebuilt since the verdict still has the path that the journal
		 * records.
		 */
		if (!text_equal(link, allowed->real_path))
			return verify_interpreted(jail_root, allowed, ran);
	}
	return tails_match(ran, 0, &allowed->argv, 0) ? FINDING_SAME : FINDING_DIFFERS;
}

void allowed_exec_free(struct allowed_exec *allowed)
{
	free(allowed->named);
	free(allowed->real_path);
	strlist_free(&allowed->argv);
}
