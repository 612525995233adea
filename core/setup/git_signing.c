#include "core/setup/git_signing.h"

#include <strings.h>

#include "core/net/ssh_config.h"
#include "core/net/ssh_key.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define DIRECTORY "/run/fumehood/git-signing"
#define SETTINGS DIRECTORY "/config"
#define LITERAL_KEY "key::"
#define REVOCATION_LIST_MAGIC "SSHKRL\n"
#define UNSIGNED "commits in the jail are unsigned, and 'fumehood apply --commit' signs on the host"

struct signing {
	const struct ssh_files_spec *spec;
	const struct git_settings *settings;
	const char *workspace;
	struct buffer out;
};

static const char *const switches[] = { "commit.gpgsign", "tag.gpgsign", "tag.forceSignAnnotated" };

static bool is_on(const struct git_settings *settings, const char *key)
{
	static const char *const off[] = { "false", "no", "off", "0", "" };
	scoped_free char *value = git_settings_get(settings, key);

	for (size_t i = 0; value && i < ARRAY_SIZE(off); i++)
		if (strcasecmp(value, off[i]) == 0)
			return false;
	return value != NULL;
}

/* Returns the first switch that is on, or NULL. */
static const char *find_switch(const struct git_settings *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (is_on(settings, switches[i]))
			return switches[i];
	return NULL;
}

static bool add_key(struct signing *self)
{
	scoped_free char *value = git_settings_get(self->settings, "user.signingkey");
	scoped_free char *command = git_settings_get(self->settings, "gpg.ssh.defaultKeyCommand");
	scoped_free char *path = NULL;
	scoped_buffer key = { 0 }, line = { 0 };

	/* Any other command is the host's. This one picks the agent's first key. */
	if (!value && command && strstr(command, "ssh-add -L")) {
		buffer_add_text(&self->out,
				"[gpg \"ssh\"]\n\tdefaultKeyCommand = sh -c 'printf " LITERAL_KEY
				" && ssh-add -L'\n");
		return true;
	}
	if (!value)
		return false;
	path = path_join(*value == '/' ? "" : self->workspace, value);
	if (ssh_key_from_text(&key, text_starts(value, LITERAL_KEY) ? value + strlen(LITERAL_KEY)
								    : value))
		ssh_key_add_text(&line, ssh_bytes_of(&key));
	else if (!ssh_files_read_public_key(&line, path))
		return false;
	ssh_files_write(self->spec, DIRECTORY "/key.pub", &line);
	buffer_add_text(&self->out, "[user]\n\tsigningkey = " DIRECTORY "/key.pub\n");
	return true;
}

static bool has_public_key(const char *line)
{
	scoped_buffer key = { 0 };

	for (const char *at = line; *at; at += strspn(at, " \t")) {
		if (ssh_key_from_text(&key, at))
			return true;
		at += strcspn(at, " \t");
	}
	return false;
}

/* Copies a list of signers or of revoked keys. Whatever file the setting names, only keys come in.
 */
static void add_list(struct signing *self, const char *name)
{
	scoped_free char *key = xasprintf("gpg.ssh.%s", name);
	scoped_free char *path = git_settings_get(self->settings, key);
	scoped_free char *copy = path_join(DIRECTORY, name);
	scoped_buffer text = { 0 }, keys = { 0 };
	scoped_strlist lines = { 0 };

	if (!path)
		return;
	if (*path != '/' || path_beneath(path, self->workspace)) {
		git_settings_add(&self->out, key, path);
		return;
	}
	if (file_read(AT_FDCWD, path, &text, SSH_FILE_BYTES_MAX) < 0)
		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = path,
		      .why = "it cannot be read", .is_quiet = true);
	strlist_split(&lines, buffer_text(&text), "\n");
	for (size_t i = 0; i < lines.count; i++)
		if (has_public_key(lines.items[i]))
			buffer_printf(&keys, "%s\n", lines.items[i]);
	ssh_files_write(self->spec, copy,
			text_starts(buffer_text(&text), REVOCATION_LIST_MAGIC) ? &text : &keys);
	git_settings_add(&self->out, key, copy);
}

/* Returns whether the jail can sign. */
static bool add_ssh_settings(struct signing *self, const char *wanted, bool has_agent)
{
	const bool has_key = add_key(self);
	const char *why = "no ssh-agent is running, so " UNSIGNED, *step = SSH_AGENT_STEP;

	/* Another program, such as a password manager's, would look for its keys on the host. */
	buffer_add_text(&self->out,
			"[gpg]\n\tformat = ssh\n[gpg \"ssh\"]\n\tprogram = ssh-keygen\n");
	add_list(self, "allowedSignersFile");
	add_list(self, "revocationFile");
	if (!has_key) {
		why = "user.signingkey leads to no public key, so " UNSIGNED;
		step = "set it to the path of a .pub file";
	} else if (!policy_number(self->spec->policy, KEY_SSH_AGENT, false)) {
		why = "ssh.agent is false, so " UNSIGNED;
		step = NULL;
	}
	if (wanted && has_key && has_agent)
		CARRY(self->spec->carried, CARRIED_CHANGED, .what = wanted,
		      .why = "signs through your ssh-agent");
	else if (wanted)
		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = wanted, .why = why,
		      .step = step);
	return has_key && has_agent;
}

void git_signing_populate(struct buffer *config, const struct ssh_files_spec *spec,
			  const struct git_settings *settings, const char *workspace,
			  bool has_agent)
{
	struct signing self = { spec, settings, .workspace = workspace };
	scoped_free char *format = git_settings_get(settings, "gpg.format");
	const char *wanted = find_switch(settings);
	bool can_sign = false;

	if (text_equal(format, "ssh"))
		can_sign = add_ssh_settings(&self, wanted, has_agent);
	else if (wanted)
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = wanted,
		      .why = "OpenPGP and X.509 keys stay outside, so " UNSIGNED);
	else
		return;
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (is_on(settings, switches[i]))
			git_settings_add(&self.out, switches[i], can_sign ? "true" : "false");
	ssh_files_write(spec, SETTINGS, &self.out);
	git_settings_add(config, "include.path", SETTINGS);
	buffer_free(&self.out);
}
