#include "core/sandbox/sshd.h"

#include <sys/statvfs.h>

#include "core/sandbox/private_files.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define SBIN_DIRECTORIES "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin"
#define KEY_BYTES_MAX 4096

/* Below FATAL, sshd would complain to the user that it cannot give each terminal back to root. */
static const char settings[] = "LogLevel FATAL\n"
			       "PasswordAuthentication yes\n"
			       "PermitEmptyPasswords yes\n"
			       "PubkeyAuthentication no\n"
			       "KbdInteractiveAuthentication no\n"
			       "LoginGraceTime 0\n"
			       "AllowAgentForwarding no\n"
			       "X11Forwarding no\n"
			       "AllowTcpForwarding local\n"
			       "AllowStreamLocalForwarding local\n"
			       "PermitTunnel no\n"
			       "PermitUserRC no\n"
			       "PrintMotd no\n"
			       "MaxSessions 64\n"
			       "Subsystem sftp internal-sftp\n";

/* A program that the jail could have written must not run as the user's. */
static bool is_read_only_in(int root, const char *path)
{
	scoped_fd int fd = file_open_beneath(root, path + 1, O_PATH, 0);
	struct statvfs system;

	return fd >= 0 && fstatvfs(fd, &system) == 0 && (system.f_flag & ST_RDONLY);
}

char *sshd_find(int root, const char *search_path, struct error *err)
{
	scoped_strlist directories = { 0 };

	/* As root, sshd insists on chroot and on changing its uid, which the jail forbids. */
	if (geteuid() == 0) {
		error_set(err, "sshd cannot run in a jail of root's; to use an editor over ssh, "
			       "run fumehood as an ordinary user");
		return NULL;
	}
	strlist_split(&directories, search_path, ":");
	strlist_split(&directories, SBIN_DIRECTORIES, ":");
	for (size_t i = 0; i < directories.count; i++) {
		scoped_free char *path = path_join(directories.items[i], "sshd");
		char *real = *path == '/' ? realpath(path, NULL) : NULL;

		if (real && access(real, X_OK) == 0 &&
		    (root == SSHD_ON_HOST || is_read_only_in(root, real)))
			return real;
		free(real);
	}
	error_set(err, "sshd is not installed, so editors cannot reach the jail; install OpenSSH's "
		       "server (openssh-server), whose service need not run");
	return NULL;
}

/* The settings cannot hold a line break, so a variable with one is left out. */
static void add_variable(struct buffer *out, const char *prefix, const char *rest)
{
	if (strpbrk(rest, "\r\n"))
		return;
	buffer_printf(out, " \"%s", prefix);
	for (; *rest; rest++)
		buffer_printf(out, "%s%c", is_one_of(*rest, "\"\\") ? "\\" : "", *rest);
	buffer_add_byte(out, '"');
}

int sshd_prepare(struct strlist *argv, struct strlist *files, const struct session *session,
		 int root, const struct strlist *environment, struct error *err)
{
	scoped_buffer config = { 0 }, key = { 0 };
	const char *search_path = NULL;
	char *program;

	buffer_printf(&config, "%sSetEnv", settings);
	add_variable(&config, "FUMEHOOD_SSH_START=", session->workspace);
	for (size_t i = 0; i < environment->count; i++) {
		const char *variable = environment->items[i];

		if (text_starts(variable, "PATH="))
			search_path = variable + strlen("PATH=");
		/* The terminal is the client's, and not the workbench's. */
		if (!text_starts(variable, "TERM=") && !text_starts(variable, "COLORTERM="))
			add_variable(&config, "", variable);
	}
	if (search_path)
		add_variable(&config, "FUMEHOOD_SSH_PATH=", search_path);
	buffer_add_byte(&config, '\n');

	if (file_read_regular(session->dir, SSHD_DIRECTORY "/" SSHD_HOST_KEY, &key, KEY_BYTES_MAX) <
	    0)
		return error_set(err, "session %s has no host key; run 'fumehood ssh-config -s %s'",
				 session->id, session->id);
	program = sshd_find(root, search_path, err);
	if (!program)
		return -1;
	strlist_adopt(argv, program);
	strlist_split(argv, "-ie,-f," PRIVATE_FILE ",-h," PRIVATE_FILE, ",");
	strlist_adopt(files, buffer_take(&config));
	strlist_adopt(files, buffer_take(&key));
	return 0;
}
