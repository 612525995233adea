#include "core/supervisor/exec_hints.h"

#include <elf.h>

#include "core/event/command_line.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define NAMES_MAX 8

/* The kernel runs these itself, and the seccomp filter kills them. Others go to an emulator. */
#ifdef __aarch64__
#define MACHINE_32_BIT EM_ARM
#else
#define MACHINE_32_BIT EM_386
#endif

static const char *const apt_programs[] = { "apt", "apt-get", "aptitude", NULL };

static bool is_32_bit(int root, const char *path)
{
	scoped_fd int fd = file_open_regular(root, path + 1);
	Elf32_Ehdr header;

	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS32 && header.e_machine == MACHINE_32_BIT;
}

/* Names the packages of the first `apt install` among the words. */
static char *hint_at_packages(const struct strlist *words)
{
	scoped_buffer names = { 0 };
	size_t at = 0, count = 0;

	while (at < words->count && text_index(apt_programs, path_base(words->items[at])) < 0)
		at++;
	while (at < words->count && !text_equal(words->items[at], "install"))
		at++;
	if (at == words->count)
		return NULL;
	while (++at < words->count && count < NAMES_MAX && !strpbrk(words->items[at], "&|<>"))
		if (*words->items[at] != '-')
			buffer_printf(&names, "%s%.60s", count++ ? ", " : "", words->items[at]);
	return xasprintf(
		"apt cannot install in the jail, which has no root; add 'packages: [%s]' to "
		"a profile, and resume the session",
		count ? names.data : "NAME");
}

char *exec_hint(const struct action *action, int root)
{
	const char *name = path_base(action->exec.path), *script = command_line_script(action);
	const char *sudo = script ? strstr(script, "sudo apt") : NULL;
	scoped_strlist words = { 0 };

	if (text_index(apt_programs, name) >= 0 || text_equal(name, "sudo"))
		return hint_at_packages(&action->exec.argv);
	/* Without sudo, the shell makes no exec that could get the hint. */
	if (sudo && !file_exists(root, "usr/bin/sudo")) {
		scoped_free char *rest = xstrdup(sudo);

		text_replace(&rest, ";", " & ");
		text_replace(&rest, "\n", " & ");
		strlist_split(&words, rest, " \t'\"");
		return hint_at_packages(&words);
	}
	if (is_32_bit(root, action->exec.real_path))
		return xasprintf(
			"%.200s is a 32-bit program, and the jail allows only 64-bit system "
			"calls; use a 64-bit build, or run it with qemu-user",
			name);
	return NULL;
}
