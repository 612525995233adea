#include "core/setup/helper_protocol.h"

#include <stdio.h>

#include "core/util/channel.h"
#include "core/util/encoding.h"
#include "core/util/path.h"

/* clang-format off */
SCHEMA_DEFINE(login_file_outcome, LOGIN_FILE_OUTCOME_FIELDS)
SCHEMA_DEFINE(helper_layer, HELPER_LAYER_FIELDS)
SCHEMA_DEFINE(helper_plan, HELPER_PLAN_FIELDS)
SCHEMA_DEFINE(helper_populate, HELPER_POPULATE_FIELDS)
static SCHEMA_DEFINE(helper_message, HELPER_MESSAGE_FIELDS)

/* The datagram itself. It comes with the message's descriptors, and then with its payload's. */
struct helper_header {
	uint32_t type, fd_count;
};
/* clang-format on */

int helper_send(int channel, const struct helper_message *message)
{
	const struct helper_header header = { message->type, (uint32_t)message->fd_count };
	scoped_fd int payload = payload_write(helper_message_schema(), message);
	int fds[HELPER_FDS_MAX + 1];

	memcpy(fds, message->fds, sizeof(message->fds));
	fds[message->fd_count] = payload;
	return channel_send(channel, &header, sizeof(header), fds, message->fd_count + 1);
}

int helper_receive(int channel, struct helper_message *message)
{
	struct helper_header header;
	scoped_fd int payload = -1;
	int fds[HELPER_FDS_MAX + 1], result;

	helper_message_free(message);
	if (channel_receive(channel, &header, sizeof(header), fds, ARRAY_SIZE(fds)) <= 0 ||
	    header.type > HELPER_DONE || header.fd_count > HELPER_FDS_MAX)
		return -1;
	payload = fds[header.fd_count];
	result = payload_read(helper_message_schema(), message, payload);
	message->type = result < 0 ? HELPER_NONE : header.type;
	message->fd_count = header.fd_count;
	memcpy(message->fds, fds, sizeof(message->fds));
	return result;
}

void helper_message_free(struct helper_message *message)
{
	while (message->fd_count)
		close_fd(&message->fds[--message->fd_count]);
	schema_free(helper_message_schema(), message);
}

bool helper_is_option_of(const char *name, const char *command)
{
	const char *program = path_base(command);

	return text_starts(name, program) && text_starts(name + strlen(program), " -");
}

int helper_send_plan(int channel, const struct policy *policy, const struct mount_plan *mounts)
{
	struct helper_plan plan = { .repository_digest = policy->repository.hex,
				    .mounts = *mounts };
	scoped_strlist sources = { 0 };
	int result;

	for (size_t i = 0; i < policy->count; i++) {
		const struct profile *layer = &policy->layers[i];
		const struct gateway_keys *keys = &layer->gateway;
		scoped_buffer source = { 0 };

		encode_base64(&source, buffer_text(&layer->source), layer->source.length);
		strlist_add(&sources, buffer_text(&source));
		*array_push(plan.layers.items, plan.layers.count) = (struct helper_layer){
			layer->name,	  layer->file,
			sources.items[i], layer->is_default,
			layer->untrusted, { keys->credentials, keys->credential_count },
			keys->cleartext
		};
	}
	result = helper_send(channel, HELPER_MESSAGE(HELPER_DONE, .plan = plan));
	free(plan.layers.items);
	return result;
}

static int unpack_layer(struct profile *layer, const struct helper_layer *sent, struct error *err)
{
	scoped_buffer source = { 0 };

	layer->name = xstrdup(sent->name);
	layer->is_default = sent->is_default;
	layer->untrusted = sent->untrusted;
	decode_base64(&source, sent->source, strlen(sent->source));
	if (profile_parse(layer, sent->file, &source, err) < 0)
		return -1;
	strlist_extend(&layer->gateway.cleartext, &sent->cleartext);
	for (size_t i = 0; i < sent->credentials.count; i++)
		gateway_keys_put(&layer->gateway, &sent->credentials.items[i]);
	return 0;
}

int helper_plan_unpack(const struct helper_plan *sent, struct policy *policy,
		       struct mount_plan *plan, struct error *err)
{
	schema_copy(mount_plan_schema(), plan, &sent->mounts);
	policy->home = xstrdup(sent->mounts.places.home);
	snprintf(policy->repository.hex, sizeof(policy->repository.hex), "%s",
		 sent->repository_digest);
	for (size_t i = 0; i < sent->layers.count; i++)
		if (unpack_layer(array_push(policy->layers, policy->count), &sent->layers.items[i],
				 err) < 0)
			return -1;
	return 0;
}
