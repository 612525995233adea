#include "core/setup/ssh_files.h"

#include <fnmatch.h>

#include "core/net/ssh_config.h"
#include "core/net/ssh_key.h"
#include "core/sandbox/home_files.h"
#include "core/secrets/scrub.h"
#include "core/util/encoding.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* Keys go here, so that ssh never opens a decoy that has the name of a real key. */
#define DIRECTORY "/run/fumehood/ssh"
#define KEY_BYTES_MAX (64 << 10)
#define PRIVATE_KEY_HEADER "BEGIN OPENSSH PRIVATE KEY-----"
#define PRIVATE_KEY_MAGIC "openssh-key-v1"

struct config_writer {
	const struct ssh_files_spec *spec;
	const struct ssh_config *config;
	size_t next;   /* The index of the setting that comes next. */
	size_t serial; /* It numbers the files in DIRECTORY. */
};

void ssh_files_write(const struct ssh_files_spec *spec, const char *path,
		     const struct buffer *content)
{
	struct error err;

	if (home_write(spec->root, path, content, 0600, &err) < 0)
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = path, .why = err.message);
}

/* OpenSSH's format has the public key in the clear, before the part that a passphrase encrypts. */
static bool extract_public_key(struct buffer *key, const char *text)
{
	const char *header = strstr(text, PRIVATE_KEY_HEADER);
	const char *digits = header ? header + strlen(PRIVATE_KEY_HEADER) : "";
	scoped_buffer decoded = { 0 };
	struct ssh_bytes rest, magic, public;
	bool is_found;

	decode_base64(&decoded, digits, strcspn(digits, "-"));
	rest = ssh_bytes_of(&decoded);
	magic = ssh_take_bytes(&rest, strlen(PRIVATE_KEY_MAGIC));
	ssh_take_bytes(&rest, 1);
	for (int i = 0; i < 3; i++) /* The cipher, the KDF and its options. */
		ssh_take_string(&rest);
	ssh_take_number(&rest, sizeof(uint32_t));
	public = ssh_take_string(&rest);
	is_found = ssh_bytes_are(magic, PRIVATE_KEY_MAGIC) && public.length;
	buffer_truncate(key, 0);
	if (is_found)
		buffer_add(key, public.data, public.length);
	if (decoded.length)
		explicit_bzero(decoded.data, decoded.length);
	return is_found;
}

static bool read_key_file(struct buffer *out, const char *path)
{
	scoped_buffer text = { 0 }, key = { 0 };
	struct stat status;
	bool is_found = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
			file_read(AT_FDCWD, path, &text, KEY_BYTES_MAX) == 0 &&
			(ssh_key_from_text(&key, buffer_text(&text)) ||
			 extract_public_key(&key, buffer_text(&text)));

	if (text.length)
		explicit_bzero(text.data, text.length);
	if (is_found) {
		ssh_key_add_text(out, ssh_bytes_of(&key));
		buffer_add_byte(out, '\n');
	}
	return is_found;
}

bool ssh_files_read_public_key(struct buffer *out, const char *path)
{
	scoped_free char *beside = xasprintf("%s.pub", path);

	return read_key_file(out, beside) || read_key_file(out, path);
}

/* Whether a profile hides the path, or brings it in by itself. */
static bool is_claimed(const struct policy *policy, const char *path)
{
	static const enum key keys[] = { KEY_KEEP, KEY_COPY, KEY_SCRUB, KEY_HIDE };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		policy_foreach(entry, policy, keys[i]) {
			scoped_free char *place = policy_place(policy, entry->text);

			if (place && path_beneath(path, place))
				return true;
		}
	}
	return false;
}

/* ssh uses NAME.pub to pick a key of the agent if NAME itself is missing. */
static void copy_public_keys(const struct ssh_files_spec *spec, const char *pattern)
{
	scoped_strlist paths = { 0 };

	ssh_config_list_files(pattern, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_buffer key = { 0 };

		if (path_beneath(paths.items[i], spec->policy->home) &&
		    !is_claimed(spec->policy, paths.items[i]) &&
		    read_key_file(&key, paths.items[i]))
			ssh_files_write(spec, paths.items[i], &key);
	}
}

void ssh_files_serve_command(const struct ssh_files_spec *spec, const char *command,
			     const char *workspace)
{
	const struct ssh_config config = { .home = spec->policy->home };
	scoped_strlist words = { 0 };
	struct error ignored;

	if (!command || command_pattern_parse(&words, command, &ignored) < 0)
		return;
	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i];
		scoped_free char *path = NULL;
		scoped_buffer key = { 0 };

		if (!text_starts(word, "-i") || (!word[2] && i + 1 == words.count))
			continue;
		path = ssh_config_expand(&config, word[2] ? word + 2 : words.items[i + 1]);
		text_replace(&path, "$HOME", config.home);
		if (path_beneath(path, config.home) && !path_beneath(path, workspace) &&
		    !is_claimed(spec->policy, path) && ssh_files_read_public_key(&key, path))
			ssh_files_write(spec, path, &key);
	}
}

/* Returns false if the line can stay as it is, as for a key file that a profile grants. */
static bool add_identity(struct config_writer *self, struct buffer *out,
			 const struct ssh_setting *setting)
{
	scoped_free char *path = ssh_config_expand(self->config, setting->words.items[0]);
	scoped_free char *pattern = xasprintf(text_ends(path, ".pub") ? "%s" : "%s*.pub", path);
	scoped_free char *host_certificate = xasprintf("%s-cert.pub", path);
	scoped_free char *name = xasprintf(DIRECTORY "/key-%zu", ++self->serial);
	scoped_free char *public = xasprintf("%s.pub", name);
	scoped_free char *certificate = xasprintf("%s-cert.pub", name);
	scoped_buffer key = { 0 };

	if (is_claimed(self->spec->policy, path) ||
	    (*path == '/' && home_is_granted(self->spec->root, path)))
		return false;
	if (*path != '/' || strchr(path, '*')) {
		copy_public_keys(self->spec, pattern);
		return false;
	}
	if (ssh_files_read_public_key(&key, path)) {
		ssh_files_write(self->spec, public, &key);
	} else if (access(path, F_OK) == 0) {
		scoped_free char *step = xasprintf("run 'ssh-keygen -y -f %s >%s.pub'", path, path);

		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = path,
		      .why = "it has no public key beside it", .step = step);
	}
	buffer_truncate(&key, 0);
	if (read_key_file(&key, host_certificate))
		ssh_files_write(self->spec, certificate, &key);
	buffer_printf(out, "%s %s\n", setting->keyword,
		      ssh_setting_is(setting, "IdentityFile") ? name : public);
	return true;
}

/* The highest layer's entry that names the keyword, or NULL. */
static const struct key_entry *find_keyword(const struct policy *policy, enum key key,
					    const char *keyword)
{
	const struct key_entry *found = NULL;

	policy_foreach(entry, policy, key)
		if (fnmatch(entry->text, keyword, FNM_CASEFOLD) == 0)
			found = entry;
	return found;
}

/* A keyword that only the user's own profile carries can hold a command line, with a password. */
static void add_scrubbed(const struct ssh_files_spec *spec, struct buffer *out,
			 const struct ssh_setting *setting)
{
	struct secret_scanner *scanner = NULL;
	scoped_buffer value = { 0 };
	struct error err;

	if (secrets_load_shipped(&scanner, &err) < 0) {
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = setting->keyword,
		      .from = setting->file, .why = err.message);
		return;
	}
	buffer_add_text(&value, setting->value);
	if (scrub_secrets(scanner, &value))
		CARRY(spec->carried, CARRIED_CHANGED, .what = setting->keyword,
		      .from = setting->file, .why = "came into the jail without its secret",
		      .step = "use a command that needs none");
	buffer_printf(out, "%s %s\n", setting->keyword, value.data);
	secrets_free(scanner);
}

static void add_option(struct config_writer *self, struct buffer *out,
		       const struct ssh_setting *setting)
{
	const struct policy *policy = self->spec->policy;
	const struct key_entry *entry = find_keyword(policy, KEY_SSH_CARRY, setting->keyword);
	/* The second is a block from `fumehood ssh-config`, which leads into a jail. */
	const bool is_idle = strcasecmp(setting->words.items[0], "none") == 0 ||
			     strstr(setting->value, " ssh-config --proxy ");

	if (ssh_setting_is(setting, "IdentityAgent") ||
	    ssh_setting_is(setting, "UserKnownHostsFile") ||
	    ssh_setting_is(setting, "GlobalKnownHostsFile"))
		return; /* The jail has one agent and one file, which stand for all of these. */
	if (!entry) {
		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = setting->keyword,
		      .from = setting->file, .why = "it could run a program or rely on the host",
		      .step = "to use it in the jail, add it to ssh.carry in a profile",
		      .is_quiet =
			      is_idle || !find_keyword(policy, KEY_SSH_MENTION, setting->keyword));
		return;
	}
	if ((ssh_setting_is(setting, "IdentityFile") ||
	     ssh_setting_is(setting, "CertificateFile")) &&
	    add_identity(self, out, setting))
		return;
	if (entry->is_default)
		buffer_printf(out, "%s %s\n", setting->keyword, setting->value);
	else
		add_scrubbed(self->spec, out, setting);
}

static bool runs_command(const struct ssh_setting *match)
{
	for (size_t i = 0; i < match->words.count; i++) {
		const char *word = match->words.items[i] + (*match->words.items[i] == '!');

		if (strcasecmp(word, "exec") == 0 ||
		    strncasecmp(word, "exec=", strlen("exec=")) == 0)
			return true;
	}
	return false;
}

static void add_block(const struct ssh_files_spec *spec, struct buffer *out,
		      const struct ssh_setting *setting)
{
	const bool is_match = ssh_setting_is(setting, "Match");

	if (!is_match || !runs_command(setting)) {
		buffer_printf(out, "%s %s\n", setting->keyword, setting->value);
	} else if (find_keyword(spec->policy, KEY_SSH_CARRY, "exec")) {
		add_scrubbed(spec, out, setting);
	} else {
		buffer_add_text(out, "Host !*\n");
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = "Match exec", .from = setting->file,
		      .why = "it runs a program",
		      .step = "to use it in the jail, add exec to ssh.carry in a profile");
	}
}

/* An included file stays a file, because a Host line in it reaches only to its end. */
static void write_config(struct config_writer *self, const char *path, int depth)
{
	const struct ssh_config *config = self->config;
	scoped_buffer out = { 0 };

	while (self->next < config->count && config->items[self->next].depth >= depth) {
		const struct ssh_setting *setting = &config->items[self->next++];

		if (setting->depth > depth)
			continue; /* Its file is hidden. */
		if (ssh_setting_is(setting, "Host") || ssh_setting_is(setting, "Match")) {
			add_block(self->spec, &out, setting);
		} else if (!ssh_setting_is(setting, "Include")) {
			add_option(self, &out, setting);
		} else if (!is_claimed(self->spec->policy, setting->words.items[0])) {
			scoped_free char *copy = xasprintf(DIRECTORY "/config-%zu", ++self->serial);

			buffer_printf(&out, "Include %s\n", copy);
			write_config(self, copy, depth + 1);
		}
	}
	ssh_files_write(self->spec, path, &out);
}

static void add_new_lines(struct buffer *out, struct table *seen, const struct buffer *text)
{
	scoped_strlist lines = { 0 };

	strlist_split(&lines, buffer_text(text), "\n");
	for (size_t i = 0; i < lines.count; i++)
		if (!table_put(seen, lines.items[i], seen))
			buffer_printf(out, "%s\n", lines.items[i]);
}

/* A resumed session keeps the hosts that were accepted in the jail. They name no server in a
 * prompt. */
static void copy_known_hosts(const struct ssh_files_spec *spec, const struct ssh_config *config)
{
	scoped_free char *target = path_join(config->home, ".ssh/known_hosts");
	scoped_buffer all = { 0 }, own = { 0 };
	scoped_strlist paths = { 0 };
	scoped_table seen = { 0 };

	ssh_config_list_known_hosts(config, &paths);
	if (!paths.count || is_claimed(spec->policy, target))
		return;
	for (size_t i = 0; i < paths.count; i++) {
		scoped_buffer text = { 0 };

		if (is_claimed(spec->policy, paths.items[i]))
			continue;
		if (file_read(AT_FDCWD, paths.items[i], &text, SSH_FILE_BYTES_MAX) < 0) {
			CARRY(spec->carried, CARRIED_LEFT_OUT, .what = paths.items[i],
			      .why = "it is unreadable, or over 16 MiB");
			continue;
		}
		add_new_lines(&all, &seen, &text);
		CARRY(spec->carried, CARRIED_IN, .what = paths.items[i]);
	}
	if (home_read(spec->root, target, &own, SSH_FILE_BYTES_MAX) == 0)
		add_new_lines(&all, &seen, &own);
	ssh_files_write(spec, target, &all);
}

/* A missing agent is told when ssh is used, so here it is quiet. */
static bool report_agent(const struct ssh_files_spec *spec, const struct ssh_config *config)
{
	const bool is_on = policy_number(spec->policy, KEY_SSH_AGENT, false);
	scoped_strlist agents = { 0 };

	ssh_config_list_agents(config, &agents);
	if (is_on && agents.count)
		CARRY(spec->carried, CARRIED_CHANGED, .what = "your ssh-agent",
		      .why = "keeps its keys outside, and each signature gets a verdict");
	else if (agents.count)
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = "your ssh-agent",
		      .why = "ssh.agent is false", .is_quiet = true);
	else if (is_on && ssh_config_has_keys(config->home))
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = "your ssh key",
		      .why = "no ssh-agent is running", .step = SSH_AGENT_STEP, .is_quiet = true);
	return is_on && agents.count;
}

bool ssh_files_populate(const struct ssh_files_spec *spec)
{
	scoped_free char *path = path_join(spec->policy->home, ".ssh/config");
	scoped_free char *default_keys = path_join(spec->policy->home, ".ssh/id_*.pub");
	scoped_ssh_config config = { 0 };

	ssh_config_load(&config, spec->policy->home);
	copy_known_hosts(spec, &config);
	copy_public_keys(spec, default_keys);
	if (config.count && !is_claimed(spec->policy, path) && !home_is_granted(spec->root, path)) {
		write_config(&(struct config_writer){ spec, .config = &config }, path, 0);
		CARRY(spec->carried, CARRIED_CHANGED, .what = path,
		      .why = "has the settings under ssh.carry, and public keys only");
	}
	return report_agent(spec, &config);
}
