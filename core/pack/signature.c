#include "core/pack/signature.h"

#include <stdio.h>
#include <sys/mman.h>

#include "core/git/settings.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define OUTPUT_BYTES_MAX (1 << 20)

const char *const signing_names[] = { "none", "broken", "unknown", "trusted", "unchecked", NULL };

char *signature_default_key(const char *workspace, struct error *err)
{
	static const char *const names[] = { "id_ed25519", "id_ed25519_sk", "id_ecdsa",
					     "id_ecdsa_sk", "id_rsa" };
	scoped_free char *gits = git_settings_value(workspace, "user.signingKey");
	scoped_free char *home = directory_home(err);

	if (gits && home && text_starts(gits, "~/")) {
		char *whole = path_join(home, gits + 2);

		free(gits);
		gits = whole;
	}
	if (gits && *gits == '/' && access(gits, R_OK) == 0)
		return xstrdup(gits);
	for (size_t i = 0; home && i < ARRAY_SIZE(names); i++) {
		scoped_free char *path = xasprintf("%s/.ssh/%s", home, names[i]);

		if (access(path, R_OK) == 0)
			return xstrdup(path);
	}
	error_set(err, "there is no SSH key in ~/.ssh to sign with; name one with --key");
	return NULL;
}

char *signature_default_signers(void)
{
	struct error unused;
	scoped_free char *settings = directory_settings(&unused);
	scoped_free char *path = settings ? path_join(settings, "allowed_signers") : NULL;

	return path && access(path, F_OK) == 0 ? xstrdup(path) : NULL;
}

/* Runs ssh-keygen on the content and returns its exit code. It prompts for a passphrase itself. */
static int keygen(struct buffer *printed, struct buffer *complaints,
		  const struct signed_file *content, const char *const *argv, struct error *err)
{
	scoped_fd int output = memfd_create("output", MFD_CLOEXEC);
	scoped_fd int errors = memfd_create("errors", MFD_CLOEXEC);
	int status;

	if (output < 0 || errors < 0 || lseek(content->fd, 0, SEEK_SET) < 0)
		return error_errno(err, "prepare to run ssh-keygen");
	status =
		process_call_with((char *const *)argv, (int[]){ content->fd, output, errors }, err);
	if (status < 0)
		return error_set(err, "signatures need ssh-keygen; install OpenSSH's client");
	file_read_from_start(output, printed, OUTPUT_BYTES_MAX);
	if (complaints)
		file_read_from_start(errors, complaints, OUTPUT_BYTES_MAX);
	return status;
}

int signature_make(struct buffer *out, const struct signed_file *content, const char *key,
		   struct error *err)
{
	const char *const argv[] = { "ssh-keygen",	 "-q", "-Y", "sign", "-n",
				     content->namespace, "-f", key,  NULL };
	scoped_buffer errors = { 0 };
	int status = keygen(out, &errors, content, argv, err);
	const char *why = buffer_text(&errors);

	if (status > 0)
		return error_set(err, "ssh-keygen could not sign with %s: %.*s", key,
				 (int)strcspn(why, "\r\n"), why);
	return status;
}

/* A bare public key gets its comment as its principal, if that is one plain word. */
static void add_signer(struct buffer *list, const char *line)
{
	const char *last = strrchr(line, ' ');
	bool is_bare = text_starts(line, "ssh-") || text_starts(line, "ecdsa-") ||
		       text_starts(line, "sk-");
	bool is_named = last && last != strchr(line, ' ') && last[1] && !strpbrk(last, ",\"*?!#\r");

	if (is_bare)
		buffer_printf(list, "%s ", is_named ? last + 1 : "unnamed");
	buffer_printf(list, "%s\n", line);
}

static int open_signers(const char *path, struct error *err)
{
	scoped_fd int fd = memfd_create("signers", 0);
	scoped_buffer text = { 0 }, list = { 0 };
	scoped_strlist lines = { 0 };

	if (fd < 0 || file_read(AT_FDCWD, path, &text, OUTPUT_BYTES_MAX) < 0)
		return error_errno(err, "read the signers in %s", path);
	if (strstr(buffer_text(&text), "PRIVATE KEY-----"))
		return error_set(err, "%s is a private key; give the public one, or a list of them",
				 path);
	strlist_split(&lines, text.data, "\n");
	for (size_t i = 0; i < lines.count; i++)
		add_signer(&list, lines.items[i]);
	return file_write_all(fd, buffer_text(&list), list.length) < 0
		       ? error_errno(err, "copy the signers in %s", path)
		       : take_fd(&fd);
}

static int find_signer(struct signature *signature, const struct signed_file *content,
		       const char *file, const char *signers, struct error *err)
{
	scoped_fd int fd = open_signers(signers, err);
	scoped_free char *list = xasprintf("/dev/fd/%d", fd);
	const char *const find[] = { "ssh-keygen", "-Y", "find-principals", "-s", file, "-f",
				     list,	   NULL };
	const char *const verify[] = {
		"ssh-keygen", "-Y", "verify", "-n", content->namespace, "-s",
		file,	      "-f", list,     "-I", signature->signer,	NULL
	};
	scoped_buffer found = { 0 };
	int status = fd < 0 ? -1 : keygen(&found, NULL, content, find, err);

	if (status != 0)
		return MIN(status, 0);
	snprintf(signature->signer, sizeof(signature->signer), "%.*s",
		 (int)strcspn(buffer_text(&found), ",\n"), buffer_text(&found));
	/* The list may restrict the key to other namespaces or to other dates. */
	if ((status = keygen(&found, NULL, content, verify, err)) == 0)
		signature->state = SIGNING_TRUSTED;
	return MIN(status, 0);
}

static int check_alone(struct buffer *output, const struct signed_file *content, const char *file,
		       struct error *err)
{
	const char *const argv[] = {
		"ssh-keygen", "-Y", "check-novalidate", "-n", content->namespace, "-s", file, NULL
	};

	return keygen(output, NULL, content, argv, err);
}

/*
 * ssh-keygen also fails if it is too old or cannot look up the user, which is not the file's fault.
 */
static bool can_check(const struct signed_file *content)
{
	scoped_buffer output = { 0 };
	struct error unused;

	return check_alone(&output, content, "/dev/null", &unused) > 0 &&
	       strstr(buffer_text(&output), "Could not verify signature");
}

int signature_check(struct signature *signature, int fd, const struct signed_file *content,
		    const char *signers, struct error *err)
{
	scoped_free char *file = xasprintf("/dev/fd/%d", fd);
	scoped_buffer output = { 0 };
	const char *key;

	*signature = (struct signature){ .state = SIGNING_NONE };
	fcntl(fd, F_SETFD, 0);
	if (check_alone(&output, content, file, err) != 0 ||
	    !(key = strstr(buffer_text(&output), " with "))) {
		signature->state = can_check(content) ? SIGNING_BROKEN : SIGNING_UNCHECKED;
		return 0;
	}
	signature->state = SIGNING_UNKNOWN_KEY;
	key += strlen(" with ");
	snprintf(signature->key, sizeof(signature->key), "%.*s", (int)strcspn(key, "\n"), key);
	return signers ? find_signer(signature, content, file, signers, err) : 0;
}
