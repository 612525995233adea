#include "core/sandbox/etc.h"

#include <glob.h>

#include "core/sandbox/loopback.h"
#include "core/util/account.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define INCLUDES_MAX 3

/* Root owns the system's secrets, and so could read them without any capability. */
static void hide_private_files(struct mount_plan *plan, int root, const char *directory)
{
	scoped_strlist names = { 0 };

	if (file_list(root, directory + 1, &names) < 0)
		plan_override(plan, directory, NULL);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);
		struct stat status;

		if (lstat(path, &status) < 0)
			continue;
		if (!(status.st_mode & S_IROTH))
			plan_override(plan, path, NULL);
		else if (S_ISDIR(status.st_mode))
			hide_private_files(plan, root, path);
	}
}

static void add_etc_file(struct mount_plan *plan, const char *etc, const char *name, char *content)
{
	scoped_free char *path = path_join(etc, name);

	plan_override(plan, path, content);
}

/*
 * ssh refuses an included file that belongs to `nobody`, as root's files appear to in a user
 * namespace. The jail therefore gets copies that belong to the user.
 */
static void copy_ssh_includes(struct mount_plan *plan, const char *path, int depth)
{
	scoped_free char *real = file_real_path(path);
	scoped_buffer text = { 0 };
	struct stat status;
	char *lines, *words;

	if (!real || depth > INCLUDES_MAX || stat(real, &status) < 0 ||
	    !(status.st_mode & S_IROTH) || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, real, &text, 1 << 20) < 0)
		return;
	if (depth)
		plan_override(plan, real, xstrdup(buffer_text(&text)));
	for (char *line = text.length ? strtok_r(text.data, "\n", &lines) : NULL; line;
	     line = strtok_r(NULL, "\n", &lines)) {
		const char *word = strtok_r(line, " \t=", &words);

		if (!word || strcasecmp(word, "Include") != 0)
			continue;
		while ((word = strtok_r(NULL, " \t\"", &words))) {
			scoped_free char *pattern = path_join(*word == '/' ? "" : "/etc/ssh", word);
			glob_t found = { 0 };

			glob(pattern, 0, NULL, &found);
			for (size_t i = 0; i < found.gl_pathc; i++)
				copy_ssh_includes(plan, found.gl_pathv[i], depth + 1);
			globfree(&found);
		}
	}
}

/* The user's entry may come from a directory service, which the jail cannot reach. */
void etc_add_account(struct mount_plan *plan)
{
	scoped_free char *real = file_real_path("/etc");
	const char *etc = real ? real : "/etc";
	const struct account *user = account_own();

	add_etc_file(plan, etc, "passwd",
		     xasprintf("%s:x:%u:%u:%s:%s:%s\n%snobody:x:65534:65534::/:/bin/false\n",
			       user->name ? user->name : "user", geteuid(), getegid(),
			       user->name ? user->full_name : "", plan->places.home,
			       user->name ? user->shell : "/bin/sh",
			       geteuid() ? "root:x:0:0:root:/root:/bin/sh\n" : ""));
	add_etc_file(plan, etc, "group",
		     xasprintf("%s:x:%u:\n%snogroup:x:65534:\n", user->group ? user->group : "user",
			       getegid(), getegid() ? "root:x:0:\n" : ""));
}

void etc_add(struct mount_plan *plan)
{
	scoped_free char *real = file_real_path("/etc");
	scoped_fd int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *etc = real ? real : "/etc";

	add_etc_file(plan, etc, "resolv.conf", xstrdup("nameserver " JAIL_DNS_ADDRESS "\n"));
	add_etc_file(plan, etc, "hostname", xstrdup(JAIL_HOST_NAME "\n"));
	add_etc_file(plan, etc, "hosts",
		     xstrdup("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " JAIL_HOST_NAME "\n"));
	add_etc_file(plan, etc, "nsswitch.conf",
		     xstrdup("passwd: files\ngroup: files\nhosts: files dns\n"));
	copy_ssh_includes(plan, "/etc/ssh/ssh_config", 0);
	if (geteuid() == 0)
		hide_private_files(plan, root, etc);
}
