#include "core/gateway/mcp/server_requests.h"

#include "core/gateway/mcp/calls.h"

#define INPUTS_MAX 64
#define ALLOWED_INPUTS_MAX 4096

/* Returns the question's body to free, or NULL. */
static char *read_params(struct json_span params, struct error *err)
{
	scoped_json *loaded = NULL;
	char *body = mcp_question_body(params, &loaded, err);

	if (!body)
		error_prepend(err, "has unusable params");
	return body;
}

static void ask(struct mcp_request *request, enum mcp_method method, const char *body)
{
	const struct mcp_report question = { .operation = method == METHOD_SAMPLE ? MCP_SAMPLING
										  : MCP_INPUT };

	mcp_request_ask(request, question, body);
}

int mcp_server_request_start(struct mcp_channel *channel, struct mcp_message *message,
			     struct error *err)
{
	scoped_free char *body = read_params(message->params, err);
	struct mcp_request *request;

	if (!body)
		return -1;
	request = mcp_request_new(channel, MCP_SERVER, message);
	if (mcp_request_hold(request, message, STAGE_AWAITS_VERDICT, err) < 0) {
		mcp_request_free(request);
		return -1;
	}
	ask(request, request->method, body);
	return 0;
}

void mcp_server_request_decide(struct mcp_request *request, const char *denial)
{
	scoped_buffer answer = { 0 }, ping = { 0 };

	if (!denial) {
		mcp_request_forward(request);
		return;
	}
	mcp_request_settle(request);
	if (request->method == METHOD_ELICIT &&
	    !json_span_member(request->held.params, "task").data)
		mcp_add_result(&answer, request->held.id, "{\"action\":\"decline\"}");
	else
		mcp_add_error(&answer, request->held.id, RPC_USER_REJECTED, denial);
	if (request->filter->topology == MCP_STREAM) {
		mcp_output(request->channel, MCP_SERVER, MCP_REPLY, &answer);
		mcp_request_free(request);
		return;
	}
	/* The gateway cannot connect. A ping makes the client send a POST that can carry the
	 * answer.
	 */
	mcp_add_ping(&ping, request->held.id);
	mcp_output(request->channel, MCP_CLIENT, MCP_REPLACE, &ping);
	mcp_request_release(request);
	request->stage = STAGE_DENIED;
	buffer_add(&request->held.bytes, answer.data, answer.length);
}

/* Sets *body, to free, if the input needs a verdict. */
static int read_input(const struct json_cursor *input, enum mcp_method *method, char **body,
		      struct error *err)
{
	static const char *const names[] = { "method", "params", NULL };
	struct json_span found[ARRAY_SIZE(names)] = { [1] = input->value };

	*method = METHOD_ELICIT;
	if (input->in_object && (mcp_members(input->value, names, found, err) < 0 ||
				 mcp_method_parse(found[0], method, err) < 0))
		return -1;
	if (!mcp_needs_verdict(MCP_SERVER, *method))
		return 0;
	*body = read_params(found[1], err);
	return *body ? 0 : -1;
}

static struct digest hash_task_input(const struct mcp_request *holder)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, holder->task);
	if (holder->inputs.in_object)
		hasher_add_field(hasher, holder->inputs.key.data, holder->inputs.key.length);
	hasher_add_field(hasher, holder->inputs.value.data, holder->inputs.value.length);
	return hasher_finish(hasher);
}

static void ask_next_input(struct mcp_request *holder)
{
	while (json_cursor_next(&holder->inputs)) {
		const struct digest input = hash_task_input(holder);
		scoped_free char *body = NULL;
		enum mcp_method method;
		struct error ignored;

		if (!table_has(&holder->filter->allowed_inputs, input.hex) &&
		    read_input(&holder->inputs, &method, &body, &ignored) == 0 && body) {
			ask(holder, method, body);
			return;
		}
	}
	mcp_request_forward(holder);
	mcp_request_free(holder);
}

static int check_inputs(struct json_span inputs, struct error *err)
{
	struct json_cursor input = json_span_enter(inputs);

	for (size_t count = 1; json_cursor_next(&input); count++) {
		scoped_free char *body = NULL;
		enum mcp_method method;

		if (count > INPUTS_MAX)
			return error_set(err, "has more than %d requests for input", INPUTS_MAX);
		if (read_input(&input, &method, &body, err) < 0)
			return -1;
	}
	return 0;
}

int mcp_inputs_start(struct mcp_channel *channel, struct mcp_message *message,
		     struct json_span inputs, const char *retry, const char *task,
		     struct error *err)
{
	struct mcp_request *holder;

	if (check_inputs(inputs, err) < 0)
		return -1;
	holder = mcp_request_new(channel, MCP_SERVER, message);
	holder->retry = xstrdup_or_null(retry);
	holder->task = xstrdup_or_null(task);
	holder->inputs = json_span_enter(inputs);
	if (mcp_request_hold(holder, message, STAGE_AWAITS_INPUTS, err) < 0) {
		mcp_request_free(holder);
		return -1;
	}
	ask_next_input(holder);
	return 0;
}

/* The server keeps no state and expects no answer, so it is the client's request that fails. */
static void deny_inputs(struct mcp_request *holder, const char *denial)
{
	struct mcp_request *call =
		mcp_request_find_waiting(holder->filter, STAGE_AWAITS_RETRY, holder->retry);
	scoped_buffer failure = { 0 };

	if (holder->held.shape == SHAPE_RESPONSE) {
		mcp_call_add_failure(&failure, call, holder->held.id, denial);
		if (call)
			mcp_request_finish(call, 0, true, denial);
		mcp_output(holder->channel, MCP_CLIENT, MCP_REPLACE, &failure);
	} else {
		mcp_output(holder->channel, MCP_CLIENT, MCP_DROP, NULL);
	}
	mcp_request_settle(holder);
	mcp_request_free(holder);
}

void mcp_inputs_decide(struct mcp_request *holder, const char *denial)
{
	struct table *allowed = &holder->filter->allowed_inputs;

	if (denial) {
		deny_inputs(holder, denial);
		return;
	}
	if (allowed->count >= ALLOWED_INPUTS_MAX)
		table_free(allowed, NULL);
	if (holder->task) {
		const struct digest input = hash_task_input(holder);

		table_put(allowed, input.hex, holder->filter);
	}
	/* The client's answer comes in a request of its own. */
	mcp_request_report(holder, (struct mcp_report){ .kind = MCP_RESULT }, "");
	mcp_request_settle(holder);
	ask_next_input(holder);
}
