#include "core/sandbox/namespace/trap/exec_verify.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "core/sandbox/namespace/trap/call.h"
#include "core/util/file.h"

#define ARGV_BYTES_MAX (8 << 20)
#define AUXV_BYTES_MAX 4096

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
