#include "core/gateway/mcp/filter.h"

#include <stdio.h>

#include "core/gateway/mcp/calls.h"
#include "core/gateway/mcp/listing.h"
#include "core/gateway/mcp/results.h"
#include "core/gateway/mcp/server_requests.h"

#define STRAY_REPORTS_MAX 16

struct mcp_filter *mcp_filter_new(struct service *service, const char *server, const char *identity,
				  enum mcp_topology topology)
{
	struct mcp_filter *filter = xcalloc(1, sizeof(*filter));
	char random[17];

	filter->service = service;
	filter->server = xstrdup(server);
	filter->identity = xstrdup(identity);
	filter->topology = topology;
	LIST_INIT(&filter->channels);
	TAILQ_INIT(&filter->requests);
	hash_random(random, sizeof(random) - 1);
	snprintf(filter->own_id_start, sizeof(filter->own_id_start), "fumehood-%s-", random);
	return filter;
}

static void free_if_unused(struct mcp_filter *filter)
{
	if (!filter->is_released || !LIST_EMPTY(&filter->channels))
		return;
	for (struct mcp_request *request = TAILQ_FIRST(&filter->requests), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		mcp_request_free(request);
	}
	mcp_tools_free(&filter->tools);
	table_free(&filter->allowed_inputs, NULL);
	free(filter->server);
	free(filter->identity);
	free(filter);
}

void mcp_filter_release(struct mcp_filter *filter)
{
	if (!filter)
		return;
	filter->is_released = true;
	free_if_unused(filter);
}

struct mcp_channel *mcp_channel_open(struct mcp_filter *filter, uint64_t connection,
				     mcp_output_fn *output, void *context)
{
	struct mcp_channel *channel = xcalloc(1, sizeof(*channel));

	channel->filter = filter;
	channel->connection = connection;
	channel->output = output;
	channel->context = context;
	LIST_INSERT_HEAD(&filter->channels, channel, link);
	return channel;
}

void mcp_channel_check_headers(struct mcp_channel *channel, mcp_header_check_fn *check)
{
	channel->find_wrong_header = check;
}

void mcp_channel_close(struct mcp_channel *channel)
{
	struct mcp_filter *filter;

	if (!channel)
		return;
	filter = channel->filter;
	for (struct mcp_request *request = TAILQ_FIRST(&filter->requests), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		if (request->channel != channel)
			continue;
		request->channel = NULL;
		/* In a session, the client can resume a broken stream and still get the response.
		 */
		if (mcp_request_is_held(request) || filter->topology != MCP_SESSION)
			mcp_request_free(request);
	}
	mcp_listing_stop(channel);
	LIST_REMOVE(channel, link);
	free(channel);
	free_if_unused(filter);
}

/* Whether a cancellation from this side, with this id, is about the request. */
static bool is_cancelled(const struct mcp_request *request, enum mcp_side from, const char *key)
{
	if (request->stage == STAGE_AWAITS_INPUTS)
		return from == MCP_CLIENT && request->held.shape == SHAPE_RESPONSE &&
		       text_equal(request->key, key);
	return request->from == from && request->stage <= STAGE_DENIED &&
	       text_equal(request->key, key);
}

static void cancel(struct mcp_filter *filter, enum mcp_side from, struct json_span params)
{
	scoped_free char *key = mcp_id_key(json_span_member(params, "requestId"));
	scoped_free char *retry = NULL;
	struct mcp_request *request = NULL, *found = NULL;

	TAILQ_FOREACH(request, &filter->requests, link) {
		if (!is_cancelled(request, from, key))
			continue;
		/* Two clients without a session have used the id, and either may have sent this. */
		if (found)
			return;
		found = request;
	}
	if (!found)
		return;
	if (mcp_request_is_held(found))
		mcp_output(found->channel, mcp_other_side(found->from), MCP_DROP, NULL);
	retry = xstrdup_or_null(found->retry);
	mcp_request_free(found);
	mcp_request_free(mcp_request_find_waiting(filter, STAGE_AWAITS_RETRY, retry));
}

static int take_notification(struct mcp_channel *channel, enum mcp_side from,
			     struct mcp_message *message, struct error *err)
{
	struct mcp_tools *tools = &channel->filter->tools;

	if (mcp_needs_verdict(from, message->method))
		return error_set(err, "is a request without an id");
	if (from == MCP_SERVER && message->method == METHOD_TASK_STATUS)
		return mcp_result_from_server(channel, message, err);
	if (from == MCP_SERVER && message->method == METHOD_LIST_CHANGED)
		tools->stale_until = tools->listing++;
	if (message->method == METHOD_CANCELLED)
		cancel(channel->filter, from, message->params);
	mcp_output(channel, mcp_other_side(from), MCP_FORWARD, &message->bytes);
	return 0;
}

static int take_request(struct mcp_channel *channel, enum mcp_side from,
			struct mcp_message *message, struct error *err)
{
	struct mcp_request *request = mcp_request_find(channel, from, message->id);
	/* Each instance of a server without sessions numbers its requests from the start. */
	const bool may_repeat = from == MCP_SERVER && channel->filter->topology == MCP_STATELESS;
	const struct json_span cursor = json_span_member(message->params, "cursor");
	const struct json_span task = json_span_member(message->params, "taskId");

	/* After a failed exchange, such as one that needed a login, a client sends the same again.
	 */
	if (request && !request->channel)
		mcp_request_free(request);
	else if ((request && !may_repeat) || mcp_listing_owns_id(channel->filter, message->id))
		return error_set(err, "has the id of another request that is under way");
	if (mcp_needs_verdict(from, message->method))
		return from == MCP_CLIENT ? mcp_call_start(channel, message, err)
					  : mcp_server_request_start(channel, message, err);
	request = mcp_request_new(channel, from, message);
	request->is_next_page =
		json_span_kind(cursor) == JSON_KIND_STRING && !json_span_is(cursor, "");
	if (task.data && task.length <= MCP_TASK_ID_MAX && message->method >= METHOD_TASK_GET)
		request->task = mcp_id_key(task);
	mcp_output(channel, mcp_other_side(from), MCP_FORWARD, &message->bytes);
	return 0;
}

static bool answers_filter(const struct mcp_channel *channel, enum mcp_side from,
			   const struct mcp_message *message)
{
	return from == MCP_SERVER && message->shape == SHAPE_RESPONSE &&
	       mcp_listing_owns_id(channel->filter, message->id);
}

static int take_message(struct mcp_channel *channel, enum mcp_side from,
			struct mcp_message *message, struct error *err)
{
	if (answers_filter(channel, from, message)) {
		struct mcp_channel *asker = mcp_listing_find_fetch(channel->filter, message->id);

		mcp_output(channel, MCP_CLIENT, MCP_DROP, NULL);
		if (asker)
			mcp_calls_take_page(asker, message);
		return 0;
	}
	if (message->shape == SHAPE_REQUEST)
		return take_request(channel, from, message, err);
	if (message->shape == SHAPE_NOTIFICATION)
		return take_notification(channel, from, message, err);
	return from == MCP_SERVER ? mcp_result_from_server(channel, message, err)
				  : mcp_result_from_client(channel, message, err);
}

/* Also ends whatever waits for the message. */
static void reject(struct mcp_channel *channel, enum mcp_side from, struct mcp_message *message,
		   int code, const char *problem)
{
	struct mcp_channel *asker = NULL;
	struct mcp_request *request = NULL;

	if (message->shape == SHAPE_RESPONSE)
		request = mcp_request_find_answered(channel, mcp_other_side(from), message->id);
	if (answers_filter(channel, from, message)) {
		asker = mcp_listing_find_fetch(channel->filter, message->id);
		message->id = (struct json_span){ 0 };
	} else if (request && mcp_request_is_held(request)) {
		message->id = (struct json_span){ 0 };
	} else if (request) {
		mcp_request_finish(request, 0, true, "the response was malformed or too long");
	}
	mcp_reject(channel, from, message, code, problem);
	if (asker)
		mcp_calls_stop_waiting(asker, "its answer was malformed or too long");
}

/* Some servers log to their standard output, and clients skip those lines. */
static void skip_stray_line(struct mcp_channel *channel, const struct buffer *line)
{
	const struct mcp_report report = { .kind = MCP_ERROR, .is_stray = true };

	if (channel->filter->stray_lines < STRAY_REPORTS_MAX) {
		scoped_free char *why =
			xasprintf("the server wrote a line that is not a message: %.*s",
				  2 * SPANS_REACH, line->data);

		channel->filter->stray_lines++;
		mcp_report(channel, report, why);
	}
	mcp_output(channel, MCP_CLIENT, MCP_DROP, NULL);
}

/*
 * An ordinary command can have the same words as a server. Until a client has written, it keeps the
 * output that no reader could take for a message.
 */
static bool is_ordinary_output(const struct mcp_channel *channel, const struct buffer *line)
{
	const char *text = buffer_text(line);

	return !channel->has_client_written && strlen(text) == line->length &&
	       !strcasestr(text, "jsonrpc") && !strcasestr(text, "method\"") &&
	       !strcasestr(text, "\"id\"") && !strstr(text, "\\u");
}

void mcp_channel_take(struct mcp_channel *channel, enum mcp_side from, struct buffer *bytes)
{
	const size_t max = from == MCP_CLIENT ? MCP_CLIENT_MESSAGE_MAX : MCP_SERVER_MESSAGE_MAX;
	const bool is_line = channel->filter->topology == MCP_STREAM;
	scoped(mcp_message_free) struct mcp_message message = { .bytes = *bytes };
	struct error err;

	*bytes = (struct buffer){ 0 };
	channel->has_client_written |= from == MCP_CLIENT;
	if (is_line && is_ordinary_output(channel, &message.bytes)) {
		mcp_output(channel, MCP_CLIENT, MCP_FORWARD, &message.bytes);
		return;
	}
	if (message.bytes.length > max) {
		error_describe(&err, RPC_INVALID_REQUEST, "is longer than %zu MiB", max >> 20);
	} else if ((is_line || from == MCP_SERVER) &&
		   strspn(buffer_text(&message.bytes), " \t\r\n") == message.bytes.length) {
		mcp_output(channel, mcp_other_side(from), MCP_DROP, NULL);
		return;
	} else if (mcp_message_parse(&message, is_line, &err) == 0) {
		/* The headers of a call are checked once its tool is known. */
		if (from == MCP_CLIENT && message.method != METHOD_CALL &&
		    mcp_check_headers(channel, &message, NULL, &err) < 0)
			reject(channel, from, &message, err.code, err.message);
		else if (take_message(channel, from, &message, &err) < 0)
			reject(channel, from, &message, RPC_INVALID_REQUEST, err.message);
		return;
	}
	mcp_message_salvage(&message, &message.bytes, &message.bytes);
	if (is_line && from == MCP_SERVER && message.shape == SHAPE_UNKNOWN)
		skip_stray_line(channel, &message.bytes);
	else
		reject(channel, from, &message, err.code, err.message);
}

void mcp_channel_receive(struct mcp_channel *channel, enum mcp_side from, const char *data,
			 size_t length)
{
	struct buffer copy = { 0 };

	buffer_add(&copy, data, length);
	mcp_channel_take(channel, from, &copy);
}

void mcp_channel_refuse(struct mcp_channel *channel, enum mcp_side from, const char *problem,
			const struct buffer *start, const struct buffer *end)
{
	const struct buffer none = { 0 };
	struct mcp_message message = { 0 };

	mcp_message_salvage(&message, start ? start : &none, end ? end : &none);
	reject(channel, from, &message, RPC_INVALID_REQUEST, problem);
}

void mcp_channel_fetch_failed(struct mcp_channel *channel, const char *problem)
{
	mcp_calls_stop_waiting(channel, problem);
}

size_t mcp_channel_held(const struct mcp_channel *channel, enum mcp_side from)
{
	const struct mcp_request *request;
	size_t count = 0;

	TAILQ_FOREACH(request, &channel->filter->requests, link)
		count += request->channel == channel && request->from == from &&
			 mcp_request_is_held(request);
	return count;
}

void mcp_take_verdict(struct service *service, const struct gateway_order *order)
{
	struct mcp_request *request = table_get(&service->mcp_questions, NUMBER_KEY(order->id));
	const char *denial = order->status ? order->text : NULL;

	if (!request)
		return;
	if (request->from == MCP_CLIENT)
		mcp_call_decide(request, denial);
	else if (request->stage == STAGE_AWAITS_INPUTS)
		mcp_inputs_decide(request, denial);
	else
		mcp_server_request_decide(request, denial);
}
