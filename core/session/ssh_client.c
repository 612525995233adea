#include "core/session/ssh_client.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "core/sandbox/plan.h"
#include "core/sandbox/sshd.h"
#include "core/store/directories.h"
#include "core/util/account.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define KNOWN_HOSTS "known_hosts"
#define OUTPUT_BYTES_MAX (8 << 20)

static const struct {
	const char *name, *value;
	bool is_checked; /* With any other value, the jail would get something of the user's. */
} settings[] = {
	{ "StrictHostKeyChecking", "yes", false },
	{ "GlobalKnownHostsFile", "/dev/null", false },
	{ "KnownHostsCommand", "none", false },
	{ "HostKeyAlgorithms", "ssh-ed25519", false },
	{ "UpdateHostKeys", "no", false },
	{ "VerifyHostKeyDNS", "no", false },
	{ "CanonicalizeHostname", "no", false },
	{ "ProxyUseFdpass", "no", false },
	{ "PubkeyAuthentication", "no", true },
	{ "PasswordAuthentication", "no", true },
	{ "KbdInteractiveAuthentication", "no", true },
	{ "HostbasedAuthentication", "no", true },
	{ "GSSAPIAuthentication", "no", true },
	{ "IdentityAgent", "none", false },
	{ "ForwardAgent", "no", true },
	{ "ForwardX11", "no", true },
	{ "Tunnel", "no", true },
	{ "ControlMaster", "no", false },
	{ "ControlPath", "none", false },
	{ "PermitLocalCommand", "no", false },
	{ "RemoteCommand", "none", false },
	{ "SetEnv", "FUMEHOOD_SSH=1", false }, /* ssh uses only the first SetEnv. */
};

/* Systems and git have ssh send these, and they hold no secret. */
static const char *const harmless_variables[] = { "LANG",     "LANGUAGE",   "LC_*",
						  "TZ",	      "TERM*",	    "COLORTERM",
						  "NO_COLOR", "XMODIFIERS", "GIT_PROTOCOL" };

/* Runs a program with no input, and returns its exit code. */
static int capture(struct buffer *printed, char *const *argv, struct error *err)
{
	scoped_fd int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
	scoped_fd int output = memfd_create("output", MFD_CLOEXEC);
	int status;

	if (input < 0 || output < 0)
		return error_errno(err, "prepare to run %s", argv[0]);
	status = process_call_with(argv, (int[]){ input, output, output }, err);
	if (status >= 0 && file_read_from_start(output, printed, OUTPUT_BYTES_MAX) < 0)
		return error_errno(err, "read the output of %s", argv[0]);
	return status;
}

/* known_hosts is written last, so a key without it is from an interrupted attempt. */
static int make_host_key(const struct session *session, struct error *err)
{
	scoped_fd int made = file_make_dirs(session->dir, SSHD_DIRECTORY, 0700);
	scoped_fd int dir = made < 0 ? -1 : directory_lock(session->dir, SSHD_DIRECTORY, LOCK_EX);
	scoped_free char *path = path_join(session->path, SSHD_DIRECTORY "/" SSHD_HOST_KEY);
	char *const argv[] = { "ssh-keygen", "-q", "-t", "ed25519", "-N", "",
			       "-C",	     "",   "-f", path,	    NULL };
	scoped_buffer printed = { 0 }, line = { 0 };
	int status;

	if (dir < 0)
		return error_errno(err, "open %s/" SSHD_DIRECTORY, session->path);
	if (file_exists(dir, KNOWN_HOSTS) && file_exists(dir, SSHD_HOST_KEY))
		return 0;
	unlinkat(dir, KNOWN_HOSTS, 0);
	unlinkat(dir, SSHD_HOST_KEY, 0);
	status = capture(&printed, argv, err);
	if (status < 0)
		return error_hint(err, "install OpenSSH's client");
	if (status > 0)
		return error_set(err, "ssh-keygen could not make a host key: %.*s",
				 (int)strcspn(buffer_text(&printed), "\r\n"),
				 buffer_text(&printed));
	buffer_printf(&line, SSH_HOST_PREFIX "%s ", session->id);
	if (file_sync(dir, SSHD_HOST_KEY) < 0 ||
	    file_read_regular(dir, SSHD_HOST_KEY ".pub", &line, OUTPUT_BYTES_MAX) < 0)
		return error_errno(err, "save %s", path);
	return file_replace(dir, KNOWN_HOSTS, line.data, line.length, err);
}

/* Backslashes are the one kind of quoting that ssh's parser and every shell agree on. */
static void add_shell_word(struct buffer *out, const char *word)
{
	for (; *word; word++) {
		bool is_plain = !isascii(*word) || isalnum((unsigned char)*word) ||
				is_one_of(*word, "/._-+");

		buffer_printf(out, "%s%c", *word == '%' ? "%" : is_plain ? "" : "\\", *word);
	}
}

static void add_file_name(struct buffer *out, const char *path)
{
	buffer_add_byte(out, '"');
	for (; *path; path++)
		buffer_printf(out, "%s%c",
			      *path == '%'		 ? "%"
			      : is_one_of(*path, "\"\\") ? "\\"
							 : "",
			      *path);
	buffer_add_byte(out, '"');
}

static int check_path(const char *path, struct error *err)
{
	if (path && (strpbrk(path, "\r\n") || strstr(path, "${")))
		return error_set(
			err,
			"ssh's settings cannot name %s; use a path without a line break or '${'",
			path);
	return 0;
}

int ssh_client_block(struct buffer *out, const struct session *session, struct error *err)
{
	scoped_free char *program = file_read_link(AT_FDCWD, "/proc/self/exe");
	scoped_free char *known_hosts = path_join(session->path, SSHD_DIRECTORY "/" KNOWN_HOSTS);
	const char *id = session->id, *state = getenv("XDG_STATE_HOME");

	if (!program)
		return error_errno(err, "find fumehood's executable");
	if (session->pack)
		return error_set(err, "a pack has no jail to connect to");
	if (check_path(program, err) < 0 || check_path(known_hosts, err) < 0 ||
	    check_path(state, err) < 0 || make_host_key(session, err) < 0)
		return -1;
	buffer_printf(out, "Host " SSH_HOST_PREFIX "%s\n  User \"%s\"\n  ProxyCommand ", id,
		      plan_user_name(account_own()));
	/* An editor that the desktop starts may lack the shell's variables. */
	if (state && *state) {
		buffer_add_text(out, "env XDG_STATE_HOME=");
		add_shell_word(out, state);
		buffer_add_byte(out, ' ');
	}
	add_shell_word(out, program);
	buffer_printf(out,
		      " ssh-config --proxy -s %s\n  HostKeyAlias " SSH_HOST_PREFIX
		      "%s\n  UserKnownHostsFile ",
		      id, id);
	add_file_name(out, known_hosts);
	buffer_add_byte(out, '\n');
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		buffer_printf(out, "  %s %s\n", settings[i].name, settings[i].value);
	/* Without this, lines that follow the block would apply only to its host. */
	buffer_add_text(out, "Host *\n");
	return 0;
}

static bool is_harmless(const char *variable)
{
	for (size_t i = 0; i < ARRAY_SIZE(harmless_variables); i++)
		if (fnmatch(harmless_variables[i], variable, 0) == 0)
			return true;
	return false;
}

/* A ProxyCommand has ssh's environment. */
static int check_sent_variables(const char *pattern, const char *id, struct error *err)
{
	for (char **entry = environ; *entry; entry++) {
		scoped_free char *name = xstrndup(*entry, strcspn(*entry, "="));

		if (fnmatch(pattern, name, 0) == 0 && !is_harmless(name))
			return error_set(
				err,
				"ssh would send $%s to the jail; move that SendEnv under 'Host * "
				"!" SSH_HOST_PREFIX
				"*', or connect without it, as 'ssh -F FILE " SSH_HOST_PREFIX
				"%s' does",
				name, id);
	}
	return 0;
}

/* The line is from `ssh -G`, which prints "no" as "false" for some settings. */
static int check_setting(char *line, const char *id, struct error *err)
{
	const char *name = strsep(&line, " "), *value = line;

	if (!value)
		return 0;
	if (text_equal(name, "sendenv"))
		return check_sent_variables(value, id, err);
	if (text_equal(name, "remoteforward"))
		return error_set(err,
				 "ssh would let the jail reach this machine (RemoteForward %s); "
				 "drop -R, or move that line under 'Host * !" SSH_HOST_PREFIX "*'",
				 value);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].is_checked && strcasecmp(name, settings[i].name) == 0 &&
		    !text_equal(value, "no") && !text_equal(value, "false"))
			return error_set(err,
					 "ssh has %s on, which is not safe with the jail; drop "
					 "that option, and put the block of 'fumehood ssh-config "
					 "-s %s' at the top of ssh's settings",
					 settings[i].name, id);
	return 0;
}

int ssh_client_check(pid_t pid, const struct session *session, struct error *err)
{
	scoped_free char *path = xasprintf("/proc/%d/cmdline", pid),
			 *link = xasprintf("/proc/%d/exe", pid);
	scoped_free char *program = file_read_link(AT_FDCWD, link);
	scoped_buffer words = { 0 }, printed = { 0 };
	scoped_strlist argv = { 0 }, lines = { 0 };
	size_t at;
	int status;

	if (file_read(AT_FDCWD, path, &words, OUTPUT_BYTES_MAX) < 0)
		return error_errno(err, "read ssh's arguments");
	if (!text_equal(path_base(program ? program : buffer_text(&words)), "ssh"))
		return 0;
	/* With -G and the same arguments, ssh prints the settings in force and does not connect. */
	strlist_add(&argv, program ? program : buffer_text(&words));
	strlist_add(&argv, "-G");
	for (at = strlen(buffer_text(&words)) + 1; at < words.length;
	     at += strlen(words.data + at) + 1)
		strlist_add(&argv, words.data + at);
	status = capture(&printed, argv.items, err);
	if (status < 0)
		return -1;
	if (status > 0)
		return error_set(err, "'ssh -G' failed, so ssh's settings cannot be checked: %.*s",
				 (int)strcspn(buffer_text(&printed), "\r\n"),
				 buffer_text(&printed));
	strlist_split(&lines, buffer_text(&printed), "\n");
	for (size_t i = 0; i < lines.count; i++)
		if (check_setting(lines.items[i], session->id, err) < 0)
			return -1;
	return 0;
}
