#include "core/gateway/mcp/results.h"

#include "core/gateway/mcp/calls.h"
#include "core/gateway/mcp/content_scan.h"
#include "core/gateway/mcp/listing.h"
#include "core/gateway/mcp/server_requests.h"

/* The members of a result, or of a task, that the filter reads. */
struct result {
	struct json_span whole, tools, inputs, instructions, type, state, is_error, content;
	struct json_span task, task_id, status, task_result, task_error;
};

static int read_result(struct result *out, struct json_span whole, struct error *err)
{
	const struct {
		const char *key;
		struct json_span *value;
		bool is_judged; /* A client that ignores case must not find one that was missed. */
	} members[] = {
		{ "tools", &out->tools, true },
		{ "inputRequests", &out->inputs, true },
		{ "instructions", &out->instructions, false },
		{ "resultType", &out->type, false },
		{ "requestState", &out->state, false },
		{ "isError", &out->is_error, false },
		{ "content", &out->content, false },
		{ "task", &out->task, false },
		{ "taskId", &out->task_id, false },
		{ "status", &out->status, false },
		{ "result", &out->task_result, false },
		{ "error", &out->task_error, false },
	};
	struct json_cursor member = json_span_enter(whole);

	*out = (struct result){ .whole = whole };
	while (json_cursor_next(&member))
		for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
			if (json_span_kind(member.value) == JSON_KIND_NULL)
				break;
			if (json_span_is(member.key, members[i].key))
				*members[i].value = member.value;
			else if (members[i].is_judged &&
				 json_span_is_folded(member.key, members[i].key))
				return error_set(err, "has the key \"%s\" in another case",
						 members[i].key);
		}
	return 0;
}

/* In 2025-11-25, an error can ask the client to send the user to some URLs. */
static int read_error(struct result *out, struct json_span error, struct error *err)
{
	static const char *const outer[] = { "data", NULL }, *const inner[] = { "elicitations",
										NULL };
	struct json_span data;

	out->whole = error;
	if (mcp_members(error, outer, &data, err) < 0)
		return -1;
	return mcp_members(data, inner, &out->inputs, err);
}

static bool is_true(struct json_span value)
{
	return json_span_kind(value) == JSON_KIND_TRUE;
}

/* The finding belongs to the call, if there is one. */
static void scan(struct mcp_channel *channel, const struct mcp_request *call,
		 const struct result *result, struct buffer *excerpt)
{
	struct mcp_report finding = { .kind = MCP_FINDING, .finding = MCP_FOUND_IN_DEFINITION };
	struct service *service = channel->filter->service;
	const bool introduces_server = !call && result->instructions.data;
	const char *found = mcp_scan_definition(service, introduces_server ? result->whole
									   : result->instructions);

	if (found)
		mcp_report(channel, finding, found);
	if (introduces_server)
		return;
	found = mcp_scan_result(service, result->whole, excerpt);
	finding.finding = MCP_FOUND_IN_RESULT;
	if (found && call)
		mcp_request_report(call, finding, found);
	else if (found)
		mcp_report(channel, finding, found);
}

/* Returns whether the result is a task, for which the call then waits. */
static bool await_task(struct mcp_request *call, const struct result *result)
{
	struct json_span id = { 0 };

	if (call->is_stateless && json_span_is(result->type, "task"))
		id = result->task_id;
	else if (call->wants_task && !result->content.data)
		id = json_span_member(result->task, "taskId");
	if (json_span_kind(id) != JSON_KIND_STRING || id.length > MCP_TASK_ID_MAX)
		return false;
	free(call->key);
	call->key = mcp_id_key(id);
	call->stage = STAGE_IN_TASK;
	call->channel = NULL;
	return true;
}

/* In 2025-11-25, a task's status has no result, and the client goes on to ask for that. */
static void take_task_status(struct mcp_request *call, const struct result *task,
			     const char *excerpt)
{
	if (task->task_result.data)
		mcp_request_finish(call, task->task_result.length,
				   is_true(json_span_member(task->task_result, "isError")),
				   excerpt);
	else if (task->task_error.data || json_span_is(task->status, "failed"))
		mcp_request_finish(call, task->task_error.length, true, excerpt);
	else if (json_span_is(task->status, "cancelled"))
		mcp_request_free(call);
}

/* Moves the call on, and returns whether it now waits for a retry. */
static bool advance(struct mcp_request *call, enum mcp_method answered,
		    const struct mcp_message *message, const struct result *result,
		    const char *excerpt)
{
	if (call->stage == STAGE_IN_TASK && answered != METHOD_TASK_RESULT) {
		/* In 2026-07-28, a cancellation is only acknowledged. */
		if (answered == METHOD_TASK_CANCEL && message->result.data)
			mcp_request_free(call);
		else
			take_task_status(call, result, excerpt);
	} else if (call->stage == STAGE_SENT && call->is_stateless &&
		   json_span_is(result->type, "input_required")) {
		mcp_call_await_retry(call, result->state);
		return true;
	} else if (!await_task(call, result)) {
		mcp_request_finish(call, result->whole.length,
				   message->error.data || is_true(result->is_error), excerpt);
	}
	return false;
}

/* A response to no known request is read in every way in which a client might take it. */
static int take_result(struct mcp_channel *channel, struct mcp_message *message,
		       struct mcp_request *request, const struct result *result, struct error *err)
{
	const enum mcp_method method = request ? request->method : message->method;
	const bool is_list = result->tools.data && (!request || method == METHOD_LIST);
	const bool is_only_list = is_list && request;
	scoped_free char *task = NULL, *retry = NULL;
	scoped_buffer excerpt = { 0 };
	struct mcp_request *call = request && request->question ? request : NULL;

	if (is_list &&
	    mcp_listing_take(channel, result->tools, request ? ASKED_BY_CLIENT : ASKED_BY_NOBODY,
			     request && request->is_next_page, err) < 0)
		return -1;
	if (method == METHOD_TASK_STATUS)
		task = mcp_id_key(result->task_id);
	else if (request)
		task = xstrdup_or_null(request->task);
	if (!call) {
		mcp_request_free(request);
		call = mcp_request_find_waiting(channel->filter, STAGE_IN_TASK, task);
	}
	if (!is_only_list)
		scan(channel, call, result, &excerpt);
	if (call && advance(call, method, message, result, buffer_text(&excerpt)))
		retry = xstrdup(call->key);
	if (!result->inputs.data) {
		mcp_output(channel, MCP_CLIENT, MCP_FORWARD, &message->bytes);
		return 0;
	}
	if (mcp_inputs_start(channel, message, result->inputs, retry, task, err) == 0)
		return 0;
	call = mcp_request_find_waiting(channel->filter, STAGE_AWAITS_RETRY, retry);
	if (call)
		mcp_request_finish(call, 0, true, err->message);
	return -1;
}

int mcp_result_from_server(struct mcp_channel *channel, struct mcp_message *message,
			   struct error *err)
{
	struct mcp_request *request = NULL;
	struct json_span whole = message->params;
	struct result result;

	if (message->shape == SHAPE_RESPONSE) {
		request = mcp_request_find_answered(channel, MCP_CLIENT, message->id);
		whole = message->result;
	}
	if (request && mcp_request_is_held(request))
		return error_set(err, "answers a request that the server has not been sent");
	if (read_result(&result, whole, err) < 0)
		return -1;
	if (message->error.data && read_error(&result, message->error, err) < 0)
		return -1;
	return take_result(channel, message, request, &result, err);
}

int mcp_result_from_client(struct mcp_channel *channel, struct mcp_message *message,
			   struct error *err)
{
	struct mcp_request *request = mcp_request_find_answered(channel, MCP_SERVER, message->id);
	const struct json_span whole = message->error.data ? message->error : message->result;
	scoped_buffer excerpt = { 0 };

	if (request && mcp_request_is_held(request))
		return error_set(err, "answers a request that the client has not been sent");
	if (request && request->stage == STAGE_DENIED) {
		mcp_output(channel, MCP_SERVER, MCP_REPLACE, &request->held.bytes);
		mcp_request_free(request);
		return 0;
	}
	/* What the user typed into a form is not recorded. */
	if (request && request->method == METHOD_SAMPLE)
		mcp_scan_result(channel->filter->service, whole, &excerpt);
	if (request)
		mcp_request_finish(request, whole.length, message->error.data,
				   buffer_text(&excerpt));
	mcp_output(channel, MCP_SERVER, MCP_FORWARD, &message->bytes);
	return 0;
}
