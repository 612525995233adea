#include "core/setup/helper_protocol.h"

#include <stdio.h>

#include "core/ipc/payload.h"
#include "core/util/channel.h"
#include "core/util/encoding.h"

/* clang-format off */
HELPER_PAYLOADS(SCHEMA_DEFINE)

#define ROW_WITH(TYPE, name, payload) payload##_schema,
#define ROW_BARE(TYPE) NULL,
/* All members of a union have the same address, so any of them locates the payload. */
#define PAYLOAD(message) (&(message)->done)

/* The payloads' schemas, indexed by type. */
static const struct schema *(*const schemas[])(void) = { NULL,
							 HELPER_MESSAGES(ROW_WITH, ROW_BARE) };
/* clang-format on */

/* The datagram itself. It comes with the message's descriptors, and then with its payload's. */
struct helper_header {
	uint32_t type, fd_count;
};

int helper_send(int channel, const struct helper_message *message)
{
	const struct helper_header header = { message->type, (uint32_t)message->fd_count };
	size_t count = message->fd_count;
	scoped_fd int payload = -1;
	int fds[HELPER_FDS_MAX + 1];

	memcpy(fds, message->fds, sizeof(message->fds));
	if (schemas[message->type]) {
		payload = payload_write(schemas[message->type](), PAYLOAD(message));
		fds[count++] = payload;
	}
	return channel_send(channel, &header, sizeof(header), fds, count);
}

int helper_receive(int channel, struct helper_message *message)
{
	struct helper_header header;
	scoped_fd int payload = -1;
	int fds[HELPER_FDS_MAX + 1];

	helper_message_free(message);
	if (channel_receive(channel, &header, sizeof(header), fds, ARRAY_SIZE(fds)) <= 0 ||
	    header.type >= ARRAY_SIZE(schemas) || header.fd_count > HELPER_FDS_MAX)
		return -1;
	message->fd_count = header.fd_count;
	memcpy(message->fds, fds, sizeof(message->fds));
	payload = fds[header.fd_count];
	if (schemas[header.type] &&
	    payload_read(schemas[header.type](), PAYLOAD(message), payload) < 0)
		return -1;
	message->type = header.type;
	return 0;
}

void helper_message_free(struct helper_message *message)
{
	if (schemas[message->type])
		schema_free(schemas[message->type](), PAYLOAD(message));
	while (message->fd_count)
		close_fd(&message->fds[--message->fd_count]);
	message->type = HELPER_NONE;
}

/* The message borrows from the policy, and from `sources`. */
static void pack_policy(struct helper_plan *out, struct strlist *sources,
			const struct policy *policy)
{
	const struct gateway_keys *keys = &policy->layers[policy->count - 1].gateway;

	for (size_t i = 0; i < policy->count; i++) {
		const struct profile *layer = &policy->layers[i];
		scoped_buffer source = { 0 };

		encode_base64(&source, buffer_text(&layer->source), layer->source.length);
		strlist_add(sources, buffer_text(&source));
		*array_push(out->layers.items, out->layers.count) =
			(struct helper_layer){ layer->name, layer->file, sources->items[i],
					       layer->is_default, layer->untrusted };
	}
	out->credentials =
		(struct credential_source_list){ keys->credentials, keys->credential_count };
	out->cleartext = keys->cleartext;
	out->repository_digest = policy->repository.hex;
}

int helper_send_plan(int channel, const struct policy *policy, const struct mount_plan *plan)
{
	struct helper_message message = { HELPER_PLAN, .plan.mounts = *plan };
	scoped_strlist sources = { 0 };
	int result;

	pack_policy(&message.plan, &sources, policy);
	result = helper_send(channel, &message);
	free(message.plan.layers.items);
	return result;
}

static int unpack_layer(struct profile *layer, const struct helper_layer *sent, struct error *err)
{
	scoped_buffer source = { 0 };

	layer->name = xstrdup(sent->name);
	layer->is_default = sent->is_default;
	layer->untrusted = sent->untrusted;
	decode_base64(&source, sent->source, strlen(sent->source));
	return profile_parse(layer, sent->file, &source, err);
}

static int unpack_policy(struct policy *policy, const struct helper_plan *sent, struct error *err)
{
	struct gateway_keys *keys;

	policy->home = xstrdup(sent->mounts.places.home);
	snprintf(policy->repository.hex, sizeof(policy->repository.hex), "%s",
		 sent->repository_digest);
	for (size_t i = 0; i < sent->layers.count; i++)
		if (unpack_layer(array_push(policy->layers, policy->count), &sent->layers.items[i],
				 err) < 0)
			return -1;
	keys = &policy->layers[policy->count - 1].gateway;
	strlist_extend(&keys->cleartext, &sent->cleartext);
	for (size_t i = 0; i < sent->credentials.count; i++)
		gateway_keys_put(keys, &sent->credentials.items[i]);
	return 0;
}

int helper_plan_unpack(struct helper_plan *sent, struct policy *policy, struct mount_plan *plan,
		       struct error *err)
{
	schema_copy(mount_plan_schema(), plan, &sent->mounts);
	return unpack_policy(policy, sent, err);
}
