#include "core/gateway/mcp/calls.h"

#include "core/gateway/mcp/content_scan.h"
#include "core/gateway/mcp/listing.h"

#define FETCH_PAGES_MAX 256
/* A server could otherwise run an allowed call again and again, on one verdict. */
#define RETRIES_MAX 32

enum { PARAM_NAME, PARAM_ARGUMENTS, PARAM_URI, PARAM_TASK, PARAM_STATE, PARAM_INPUTS, PARAMS };

static const char *const param_names[] = { "name",	   "arguments",	     "uri", "task",
					   "requestState", "inputResponses", NULL };

void mcp_call_add_failure(struct buffer *out, const struct mcp_request *request,
			  struct json_span id, const char *text)
{
	/* A client that asked for a task takes no other result. */
	if (request && request->method == METHOD_CALL && !request->wants_task)
		mcp_add_tool_error(out, id, request->is_stateless, text);
	else
		mcp_add_error(out, id, RPC_DENIED, text);
}

void mcp_call_decide(struct mcp_request *request, const char *denial)
{
	scoped_buffer reply = { 0 };

	if (!denial) {
		mcp_request_forward(request);
		return;
	}
	mcp_call_add_failure(&reply, request, request->held.id, denial);
	mcp_output(request->channel, MCP_CLIENT, MCP_REPLY, &reply);
	mcp_request_settle(request);
	mcp_request_free(request);
}

static char *retry_key(const struct mcp_request *request, struct json_span state)
{
	scoped_buffer scratch = { 0 };
	const struct json_text text = json_span_text(state, &scratch);

	return xasprintf("%s%s", request->content.hex, hash_bytes(text.data, text.length).hex);
}

void mcp_call_await_retry(struct mcp_request *request, struct json_span state)
{
	free(request->key);
	request->key = retry_key(request, state);
	request->stage = STAGE_AWAITS_RETRY;
	request->channel = NULL;
}

/* The arguments were scanned with the first request, and the state is the server's own. */
static bool adds_no_secret(const struct mcp_request *retry, const struct json_span *params)
{
	struct json_cursor member = json_span_enter(retry->held.params);
	scoped_strlist names = { 0 }, hashes = { 0 };
	struct mcp_secrets secrets = { &names, .hashes = &hashes };
	struct error ignored;

	while (json_cursor_next(&member)) {
		const struct json_span pair = { member.key.data,
						(size_t)(member.value.data - member.key.data) +
							member.value.length };
		scoped_buffer object = { 0 };

		if (member.value.data == params[PARAM_ARGUMENTS].data ||
		    member.value.data == params[PARAM_URI].data ||
		    (member.value.data == params[PARAM_STATE].data &&
		     json_span_kind(member.value) == JSON_KIND_STRING))
			continue;
		buffer_add_byte(&object, '{');
		buffer_add(&object, pair.data, pair.length);
		buffer_add_byte(&object, '}');
		if (mcp_scan_secrets(retry->filter->service,
				     (struct json_span){ object.data, object.length }, &secrets,
				     &ignored) < 0)
			return false;
	}
	return !names.count;
}

/* Takes over the question of the request that this one repeats, if there is one. */
static bool continues_earlier(struct mcp_request *request, const struct json_span *params)
{
	scoped_free char *key = NULL;
	struct mcp_request *earlier;
	bool is_covered;

	if (!params[PARAM_STATE].data && !params[PARAM_INPUTS].data)
		return false;
	key = retry_key(request, params[PARAM_STATE]);
	earlier = mcp_request_find_waiting(request->filter, STAGE_AWAITS_RETRY, key);
	is_covered = earlier && earlier->retries < RETRIES_MAX && adds_no_secret(request, params);
	if (is_covered) {
		request->question = earlier->question;
		request->retries = earlier->retries + 1;
		mcp_request_settle(earlier);
	}
	mcp_request_free(earlier);
	return is_covered;
}

static struct digest hash_content(const struct mcp_request *request, const struct mcp_tool *tool,
				  const struct json_span *params)
{
	struct hasher *hasher = hasher_new();

	hasher_add(hasher, &request->method, sizeof(request->method));
	hasher_add_text(hasher, request->tool);
	hasher_add_text(hasher, tool ? tool->digest.hex : NULL);
	for (int i = PARAM_ARGUMENTS; i <= PARAM_URI; i++)
		hasher_add_field(hasher, params[i].data ? params[i].data : "", params[i].length);
	return hasher_finish(hasher);
}

static int check_call(const struct mcp_request *call, struct mcp_tool *tool,
		      const struct json_span *params, const json_t *arguments, struct error *err)
{
	const char *similar =
		tool ? NULL : mcp_tools_find_similar(&call->filter->tools, params[PARAM_NAME]);

	/* A server that ignores case would run that tool, whose rules have not been applied. */
	if (similar)
		return error_set(err, "the tool's name is written \"%s\"", similar);
	return mcp_tool_check(tool, params[PARAM_ARGUMENTS], arguments, err);
}

static void refuse(struct mcp_request *request, struct mcp_report question, const char *body,
		   const char *problem)
{
	scoped_free char *text = xasprintf("fumehood: %s", problem);

	question.refusal = problem;
	mcp_request_ask(request, question, body ? body : "{}");
	mcp_call_decide(request, text);
}

/* `unlisted` says why a call has no tool. */
static void judge(struct mcp_request *request, struct mcp_tool *tool, const char *unlisted)
{
	const bool is_call = request->method == METHOD_CALL;
	struct mcp_report question = { .operation = is_call ? MCP_CALL : MCP_READ,
				       .definition = tool ? tool->definition : NULL };
	const struct mcp_report finding = { .kind = MCP_FINDING,
					    .finding = tool ? MCP_FOUND_UNCHECKABLE
							    : MCP_FOUND_UNLISTED };
	const char *unchecked;
	scoped_strlist leaks = { 0 }, hashes = { 0 }, withheld = { 0 };
	struct mcp_secrets secrets = { &leaks, &hashes, .withheld = &withheld };
	bool is_scanned;
	scoped_json *arguments = NULL;
	scoped_free char *body = NULL;
	struct json_span params[PARAMS];
	struct error err, unscanned;

	request->stage = STAGE_AWAITS_VERDICT;
	mcp_members(request->held.params, param_names, params, &err);
	request->content = hash_content(request, tool, params);
	body = mcp_question_body(is_call ? params[PARAM_ARGUMENTS] : request->held.params,
				 &arguments, &err);
	if (!body)
		error_prepend(&err, "the arguments");
	/* Even a call that is refused is recorded with its arguments. */
	is_scanned = body && mcp_scan_secrets(request->filter->service, request->held.params,
					      &secrets, &unscanned) == 0;
	question.withheld = withheld;
	question.withholds_all = secrets.withholds_all || (body && !is_scanned);
	if (!body || (is_call && check_call(request, tool, params, arguments, &err) < 0)) {
		refuse(request, question, body, err.message);
		return;
	}
	if (is_call && mcp_check_headers(request->channel, &request->held,
					 tool ? tool->input_schema : NULL, &err) < 0) {
		mcp_reject(request->channel, MCP_CLIENT, &request->held, err.code, err.message);
		mcp_request_free(request);
		return;
	}
	if (continues_earlier(request, params)) {
		mcp_request_forward(request);
		return;
	}
	if (!is_scanned) {
		refuse(request, question, body, unscanned.message);
		return;
	}
	unchecked = tool ? tool->uncheckable : unlisted;
	question.leaks = leaks;
	question.leak_hashes = hashes;
	if (unchecked)
		mcp_request_report(request, finding, unchecked);
	mcp_request_ask(request, question, body);
}

/* Returns the first call that still waits. With a problem, none does. */
static struct mcp_request *resume_calls(struct mcp_channel *channel, const char *problem,
					bool accepts_stale)
{
	struct mcp_filter *filter = channel->filter;
	struct mcp_request *call = TAILQ_FIRST(&filter->requests), *waiting = NULL;

	while (call) {
		const bool waits = call->channel == channel && call->stage == STAGE_AWAITS_TOOLS;
		struct mcp_tool *tool =
			waits ? mcp_tools_find(&filter->tools, call->tool, accepts_stale) : NULL;

		if (waits && (tool || problem)) {
			judge(call, tool, problem);
			/* That may have freed this request and another. */
			call = TAILQ_FIRST(&filter->requests);
			continue;
		}
		if (waits && !waiting)
			waiting = call;
		call = TAILQ_NEXT(call, link);
	}
	return waiting;
}

void mcp_calls_stop_waiting(struct mcp_channel *channel, const char *problem)
{
	scoped_free char *why = xasprintf("the server's tools could not be listed: %s", problem);

	if (!channel->fetch_timer)
		return;
	mcp_listing_stop(channel);
	resume_calls(channel, why, true);
}

static void on_fetch_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *channel)
{
	mcp_calls_stop_waiting(channel, "it did not answer in time");
}

void mcp_calls_take_page(struct mcp_channel *channel, const struct mcp_message *response)
{
	const struct json_span cursor = json_span_member(response->result, "nextCursor");
	const bool is_last = json_span_kind(cursor) != JSON_KIND_STRING;
	struct mcp_request *waiting;
	struct error err;

	if (response->error.data) {
		mcp_calls_stop_waiting(channel, "it answered with an error");
		return;
	}
	if (mcp_listing_take(channel, json_span_member(response->result, "tools"), ASKED_BY_FILTER,
			     channel->fetched_pages++ > 0, &err) < 0) {
		error_prepend(&err, "its answer is unusable");
		mcp_calls_stop_waiting(channel, err.message);
		return;
	}
	/* A tool that this listing has not replaced is still known from the one before. */
	waiting = resume_calls(channel, is_last ? "the server does not list the tool" : NULL,
			       is_last);
	if (!waiting)
		mcp_listing_stop(channel);
	else if (channel->fetched_pages >= FETCH_PAGES_MAX)
		mcp_calls_stop_waiting(channel, "the list has too many pages");
	else
		mcp_listing_fetch(waiting, cursor, on_fetch_timeout);
}

int mcp_call_start(struct mcp_channel *channel, struct mcp_message *message, struct error *err)
{
	const bool is_call = message->method == METHOD_CALL;
	struct json_span params[PARAMS];
	scoped_free char *name = NULL;
	struct mcp_request *request;
	struct mcp_tool *tool;

	if (mcp_members(message->params, param_names, params, err) < 0)
		return -1;
	name = json_span_copy(params[is_call ? PARAM_NAME : PARAM_URI]);
	if (!name)
		return error_set(err, "needs a \"%s\" that is a string without NULs",
				 is_call ? "name" : "uri");
	if (is_call && (!*name || strlen(name) > MCP_NAME_MAX))
		return error_set(err, "needs a tool's name of 1 to %d bytes", MCP_NAME_MAX);
	request = mcp_request_new(channel, MCP_CLIENT, message);
	request->tool = is_call ? xstrdup(name) : NULL;
	request->is_stateless = mcp_params_are_stateless(message->params);
	request->wants_task =
		!request->is_stateless && json_span_kind(params[PARAM_TASK]) == JSON_KIND_OBJECT;
	if (mcp_request_hold(request, message, STAGE_AWAITS_TOOLS, err) < 0) {
		mcp_request_free(request);
		return -1;
	}
	tool = is_call ? mcp_tools_find(&channel->filter->tools, name, false) : NULL;
	if (tool || !is_call)
		judge(request, tool, NULL);
	else if (!channel->fetch_timer)
		mcp_listing_fetch(request, (struct json_span){ 0 }, on_fetch_timeout);
	return 0;
}
