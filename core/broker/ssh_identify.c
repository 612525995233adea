#include "core/broker/ssh_identify.h"

#include <time.h>

#include "core/broker/known_hosts.h"
#include "core/net/ssh_config.h"
#include "core/util/file.h"
#include "core/util/path.h"

static char *find_key_name(const char *home, const char *fingerprint)
{
	scoped_free char *pattern = path_join(home, ".ssh/*.pub");
	scoped_strlist paths = { 0 };

	ssh_config_list_files(pattern, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const char *name = path_base(paths.items[i]);
		scoped_buffer text = { 0 }, key = { 0 };
		scoped_free char *found = NULL;

		if (text_ends(name, "-cert.pub") ||
		    file_read(AT_FDCWD, paths.items[i], &text, SSH_FILE_BYTES_MAX) < 0 ||
		    !ssh_key_from_text(&key, buffer_text(&text)))
			continue;
		found = ssh_key_fingerprint(ssh_bytes_of(&key));
		if (text_equal(found, fingerprint))
			return xstrndup(name, strlen(name) - strlen(".pub"));
	}
	return NULL;
}

static int name_server(struct strlist *names, const struct ssh_key *key, const char *home,
		       const struct strlist *given, struct error *err)
{
	scoped_strlist paths = { 0 }, guesses = { 0 };
	scoped_ssh_config config = { 0 };
	scoped_buffer text = { 0 };

	ssh_config_load(&config, home);
	strlist_extend(&guesses, given);
	array_foreach(const struct ssh_setting, setting, config.items, config.count)
		if (ssh_setting_is(setting, "HostKeyAlias") ||
		    ssh_setting_is(setting, "HostName") || ssh_setting_is(setting, "Host"))
			strlist_extend(&guesses, &setting->words);
	ssh_config_list_known_hosts(&config, &paths);
	ssh_config_list_files("/etc/ssh/ssh_known_hosts", &paths);
	ssh_config_list_files("/etc/ssh/ssh_known_hosts2", &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_buffer part = { 0 };

		/* A file that ssh cannot read either names nothing, but a skipped one could revoke.
		 */
		if (file_read(AT_FDCWD, paths.items[i], &part, SSH_FILE_BYTES_MAX) < 0 &&
		    errno != EACCES)
			return error_errno(err, "read %s", paths.items[i]);
		buffer_printf(&text, "%s\n", buffer_text(&part));
	}
	return known_hosts_find(names, buffer_text(&text),
				&(struct host_query){ key, &guesses, (uint64_t)time(NULL) }, err);
}

int ssh_identify(struct sign_action *out, const struct agent_request *request, const char *home,
		 const struct strlist *guesses, struct error *err)
{
	const struct agent_binding *binding = &request->binding;
	struct ssh_key host_key;

	if (request->key.length) {
		out->key = ssh_key_fingerprint(agent_blob_bytes(&request->key));
		out->key_name = find_key_name(home, out->key);
	}
	if (request->kind != AGENT_LOGIN && !binding->host_key.length)
		return 0;
	if (!ssh_key_parse(&host_key, agent_blob_bytes(&binding->host_key)) ||
	    !ssh_key_verify(&host_key, agent_blob_bytes(&binding->session_id),
			    agent_blob_bytes(&binding->signature)))
		return error_set(err, "the session has no valid signature by the server's Ed25519, "
				      "ECDSA or RSA host key");
	if (request->kind != AGENT_LOGIN)
		return 0;
	out->host_key = ssh_key_fingerprint(agent_blob_bytes(&binding->host_key));
	return name_server(&out->hosts, &host_key, home, guesses, err);
}
