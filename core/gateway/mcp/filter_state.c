#include "core/gateway/mcp/filter_state.h"

#include "core/gateway/mcp/content_scan.h"
void mcp_output(struct mcp_channel *channel, enum mcp_side to, enum mcp_delivery delivery,
		struct buffer *bytes)
{
	const struct mcp_output output = { to, delivery, bytes ? bytes->data : NULL,
					   bytes ? bytes->length : 0, bytes };

	channel->output(channel->context, &output);
	if (bytes)
		buffer_free(bytes);
}

static void send_piece(void *service, const struct gateway_report *piece)
{
	service_report(service, piece);
}

static void send_report(const struct mcp_filter *filter, uint64_t connection,
			struct mcp_report *report, const char *body)
{
	report->server = filter->server;
	report->identity = filter->identity;
	mcp_report_send(report, connection, body, strlen(body), send_piece, filter->service);
}

void mcp_report(const struct mcp_channel *channel, struct mcp_report report, const char *body)
{
	send_report(channel->filter, channel->connection, &report, body);
}

void mcp_request_report(const struct mcp_request *request, struct mcp_report report,
			const char *body)
{
	report.tool = request->tool;
	report.question = request->question;
	send_report(request->filter, request->connection, &report, body);
}

void mcp_reject(struct mcp_channel *channel, enum mcp_side from, const struct mcp_message *message,
		int code, const char *problem)
{
	const bool is_answer = message->shape == SHAPE_RESPONSE && message->id.data;
	scoped_free char *why =
		xasprintf("the %s's message %s", from == MCP_CLIENT ? "client" : "server", problem);
	scoped_free char *text = xasprintf("fumehood: %s", why);
	scoped_buffer error = { 0 };

	mcp_report(channel, (struct mcp_report){ .kind = MCP_ERROR }, why);
	mcp_add_error(&error, message->id, is_answer ? RPC_INTERNAL_ERROR : code, text);
	if (is_answer)
		mcp_output(channel, mcp_other_side(from), MCP_REPLACE, &error);
	else if (from == MCP_CLIENT || (channel->filter->topology == MCP_STREAM &&
					message->shape == SHAPE_REQUEST && message->id.data))
		mcp_output(channel, from, MCP_REJECT, &error);
	else
		mcp_output(channel, MCP_CLIENT, MCP_DROP, NULL);
}

int mcp_check_headers(const struct mcp_channel *channel, const struct mcp_message *message,
		      const json_t *schema, struct error *err)
{
	const char *wrong = NULL;

	if (channel->find_wrong_header)
		wrong = channel->find_wrong_header(channel->context, &message->bytes, schema);
	if (!wrong)
		return 0;
	error_describe(err, RPC_HEADER_MISMATCH, "does not agree with its header %.100s", wrong);
	return -1;
}

static void forget_oldest(struct mcp_filter *filter)
{
	struct mcp_request *request = TAILQ_FIRST(&filter->requests);

	while (request && mcp_request_is_held(request))
		request = TAILQ_NEXT(request, link);
	mcp_request_free(request);
}

struct mcp_request *mcp_request_new(struct mcp_channel *channel, enum mcp_side from,
				    const struct mcp_message *message)
{
	struct mcp_filter *filter = channel->filter;
	struct mcp_request *request = xcalloc(1, sizeof(*request));

	if (filter->request_count >= MCP_REQUESTS_MAX)
		forget_oldest(filter);
	*request = (struct mcp_request){
		.filter = filter,
		.channel = channel,
		.connection = channel->connection,
		.from = from,
		.stage = STAGE_SENT,
		.method = message->method,
		.key = mcp_id_key(message->id),
	};
	TAILQ_INSERT_TAIL(&filter->requests, request, link);
	filter->request_count++;
	return request;
}

int mcp_request_hold(struct mcp_request *request, struct mcp_message *message, enum mcp_stage stage,
		     struct error *err)
{
	struct mcp_filter *filter = request->filter;

	if (filter->held_count >= MCP_HELD_MAX ||
	    filter->service->mcp_held_bytes + message->bytes.length > MCP_HELD_BYTES_MAX)
		return error_set(err, "cannot be held, because too many others wait for a verdict");
	request->stage = stage;
	request->held = *message;
	request->held_bytes = message->bytes.length;
	*message = (struct mcp_message){ 0 };
	filter->held_count++;
	filter->service->mcp_held_bytes += request->held_bytes;
	return 0;
}

void mcp_request_release(struct mcp_request *request)
{
	request->filter->held_count -= mcp_request_is_held(request);
	request->filter->service->mcp_held_bytes -= request->held_bytes;
	request->held_bytes = 0;
	request->stage = STAGE_SENT;
	mcp_message_free(&request->held);
	table_remove(&request->filter->service->mcp_questions, NUMBER_KEY(request->question));
}

void mcp_request_forward(struct mcp_request *request)
{
	mcp_output(request->channel, mcp_other_side(request->from), MCP_FORWARD,
		   &request->held.bytes);
	mcp_request_release(request);
}

void mcp_request_ask(struct mcp_request *request, struct mcp_report report, const char *body)
{
	struct service *service = request->filter->service;

	report.kind = MCP_ASK;
	request->question = ++service->mcp_last_question;
	table_put(&service->mcp_questions, NUMBER_KEY(request->question), request);
	mcp_request_report(request, report, body);
}

void mcp_request_settle(struct mcp_request *request)
{
	table_remove(&request->filter->service->mcp_questions, NUMBER_KEY(request->question));
	request->question = 0;
}

void mcp_request_free(struct mcp_request *request)
{
	if (!request)
		return;
	if (request->question)
		mcp_request_report(request, (struct mcp_report){ .kind = MCP_WITHDRAW }, "");
	mcp_request_release(request);
	TAILQ_REMOVE(&request->filter->requests, request, link);
	request->filter->request_count--;
	free(request->key);
	free(request->tool);
	free(request->task);
	free(request->retry);
	free(request);
}

void mcp_request_finish(struct mcp_request *request, size_t bytes, bool is_error,
			const char *excerpt)
{
	const struct mcp_report result = { .kind = MCP_RESULT,
					   .bytes = (int64_t)bytes,
					   .is_error = is_error };

	if (request->question && excerpt &&
	    mcp_scan_must_withhold(request->filter->service, excerpt))
		excerpt = MCP_WITHHELD;
	if (request->question)
		mcp_request_report(request, result, excerpt ?: "");
	mcp_request_settle(request);
	mcp_request_free(request);
}

static struct mcp_request *find_by_key(const struct mcp_channel *channel, enum mcp_side from,
				       const char *key)
{
	/* Without a session, a server answers on the request's channel, and a client on a new one.
	 */
	const bool is_private = channel->filter->topology == MCP_STATELESS && from == MCP_CLIENT;
	struct mcp_request *request;

	TAILQ_FOREACH(request, &channel->filter->requests, link)
		if (request->from == from && request->stage <= STAGE_DENIED &&
		    request->stage != STAGE_AWAITS_INPUTS &&
		    (!is_private || request->channel == channel) && text_equal(request->key, key))
			return request;
	return NULL;
}

struct mcp_request *mcp_request_find(const struct mcp_channel *channel, enum mcp_side from,
				     struct json_span id)
{
	scoped_free char *key = mcp_id_key(id);

	return find_by_key(channel, from, key);
}

struct mcp_request *mcp_request_find_answered(const struct mcp_channel *channel, enum mcp_side from,
					      struct json_span id)
{
	scoped_free char *key = mcp_id_key(id);
	struct mcp_request *request = find_by_key(channel, from, key);

	return request || *key != '"' ? request : find_by_key(channel, from, key + 1);
}

struct mcp_request *mcp_request_find_waiting(const struct mcp_filter *filter, enum mcp_stage stage,
					     const char *key)
{
	struct mcp_request *request;

	TAILQ_FOREACH(request, &filter->requests, link)
		if (request->stage == stage && text_equal(request->key, key))
			return request;
	return NULL;
}

char *mcp_question_body(struct json_span json, json_t **loaded, struct error *err)
{
	char *body;

	*loaded = json_span_kind(json) <= JSON_KIND_NULL ? json_object() : json_span_load(json);
	if (!json_is_object(*loaded)) {
		error_describe(err, 0, "must be an object of at most %d values",
			       JSON_LOAD_VALUES_MAX);
		return NULL;
	}
	body = json_dumps(*loaded, JSON_COMPACT);
	if (body && strlen(body) <= MCP_BODY_MAX)
		return body;
	free(body);
	error_describe(err, 0, "are longer than %d MiB", MCP_BODY_MAX >> 20);
	return NULL;
}
