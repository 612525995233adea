#include "core/setup/run_secrets.h"

#include "core/secrets/fingerprint_log.h"
#include "core/util/file.h"

int run_secrets_open(struct run_secrets *self, const struct policy *policy,
		     const struct session *session, struct error *err)
{
	*self = (struct run_secrets){ self->channel, policy, policy_gateway_keys(policy),
				      .sources.session = session };
	return redactor_open(&self->redactor, &self->values, err);
}

/* The supervisor may repeat values, because it does not know if a child process received them. */
int run_secrets_receive(struct run_secrets *self, struct helper_message *message)
{
	if (helper_receive(self->channel, message) < 0)
		return -1;
	if (message->values.count) {
		known_values_extend(&self->values, &message->values,
				    self->shared_count - (size_t)message->first_value);
		self->shared_count = (size_t)message->first_value + message->values.count;
	}
	return 0;
}

int run_secrets_read(struct run_secrets *self, bool in_directories, struct known_value_list *found,
		     struct error *err)
{
	size_t before = self->values.count;
	int result = secret_sources_read(&self->sources, &self->values, self->redactor,
					 in_directories, err);

	if (result == 0 && !self->has_fingerprints) {
		self->has_fingerprints = true;
		result = fingerprint_log_load(self->sources.session, &self->values, false, err);
	}
	*found = known_values_from(&self->values, before);
	self->shared_count += found->count;
	return result;
}

const struct login_source *run_secrets_find_login(const struct run_secrets *self, const char *path)
{
	for (size_t i = 0; i < self->keys.logins.count; i++) {
		const struct login_source *login = &self->keys.logins.items[i];
		scoped_free char *file =
			login->file ? policy_place(self->policy, login->file) : NULL;

		if (text_equal(file, path))
			return login;
	}
	return NULL;
}

static int ask_supervisor(struct run_secrets *self, const struct helper_message *request,
			  struct helper_message *reply, struct error *err)
{
	if (helper_send(self->channel, request) < 0)
		return error_errno(err, "send a request to the supervisor");
	if (run_secrets_receive(self, reply) < 0 || reply->type != HELPER_DONE)
		return error_set(err, "the supervisor is gone");
	return reply->error ? error_set(err, "%s", reply->error) : 0;
}

int run_secrets_update_tokens(struct run_secrets *self, struct error *err)
{
	scoped_helper_message reply = { 0 };

	return ask_supervisor(self, HELPER_MESSAGE(.type = HELPER_UPDATE_TOKENS), &reply, err);
}

int run_secrets_replace_tokens(struct run_secrets *self, const char *path,
			       const struct buffer *before, struct buffer *content,
			       struct login_file_outcome *outcome, struct error *err)
{
	scoped_fd int old = file_from_bytes(buffer_text(before), before->length);
	scoped_fd int new = file_from_bytes(buffer_text(content), content->length);
	const struct helper_message request = { HELPER_REPLACE_TOKENS, .login_file = path,
						.fds = { old, new }, .fd_count = 2 };
	scoped_helper_message reply = { 0 };

	if (ask_supervisor(self, &request, &reply, err) < 0)
		return -1;
	*outcome = reply.outcome;
	buffer_truncate(content, 0);
	return file_read_all(reply.fds[0], content, JSON_FILE_MAX) < 0
		       ? error_errno(err, "read the supervisor's reply")
		       : 0;
}
