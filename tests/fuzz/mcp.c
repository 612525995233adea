/*
 * A script for the MCP filter. The first byte chooses the topology. Then the first byte of each
 * line is a step: a message from the client (c) or the server (s), one that was too long (C, S), a
 * verdict (y, n), another channel (o), or a closed one (x). In a message, @ stands for the filter's
 * last id.
 *
 * What is forwarded is read again with jansson, and without regard to case.
 */
#include "tests/fuzz/support.h"
#include "tests/unit/mcp_rig.h"

#define CHANNELS 2

struct question {
	int64_t id;
	char *tool;
	json_t *body;
	bool is_allowed;
};

static struct mcp_rig rig;
static struct mcp_channel *channels[CHANNELS];
static struct question *questions;
static size_t question_count, answered;
static struct strlist received[2]; /* By side, the hash of each message. */
static char *fetch_id;
static bool is_allowing;
static size_t inputs, outputs;

void fuzz_set_up(void)
{
	mcp_rig_start(&rig);
}

static json_t *get_in_any_case(json_t *object, const char *name)
{
	json_t *value, *last = NULL;
	const char *key;

	json_object_foreach(object, key, value) {
		if (strcasecmp(key, name) == 0)
			last = value;
	}
	return last;
}

static bool has_method(json_t *message, const char *method)
{
	const char *name = json_string_value(get_in_any_case(message, "method"));

	return name && strcasecmp(name, method) == 0;
}

static bool was_allowed(const char *tool, const json_t *body)
{
	array_foreach(const struct question, question, questions, question_count)
		if (question->is_allowed && text_equal(question->tool, tool) &&
		    (json_object_size(body) ? json_equal(question->body, body)
					    : !json_object_size(question->body)))
			return true;
	return false;
}

static void check_forwarded(enum mcp_side to, json_t *message)
{
	json_t *params = get_in_any_case(message, "params");
	const bool is_retry = json_object_get(params, "requestState") ||
			      json_object_get(params, "inputResponses");

	/* An ordinary command's output can be an array. */
	require(!json_is_array(message) ||
		(to == MCP_CLIENT && !get_in_any_case(json_array_get(message, 0), "method")));
	if (to == MCP_SERVER && has_method(message, "tools/call")) {
		require(is_allowing || is_retry);
		require(was_allowed(json_string_value(get_in_any_case(params, "name")),
				    get_in_any_case(params, "arguments")));
	} else if (to == MCP_SERVER ? has_method(message, "resources/read") && !is_retry
				    : has_method(message, "sampling/createMessage") ||
					      has_method(message, "elicitation/create")) {
		require(is_allowing && was_allowed("", params));
	}
}

static void on_output(void *context UNUSED, const struct mcp_output *output)
{
	scoped_json *message = NULL;
	struct digest hash;

	outputs += output->delivery != MCP_FETCH;
	if (output->delivery == MCP_DROP)
		return;
	message = json_loadb(output->data, output->length, JSON_ALLOW_NUL, NULL);
	check_forwarded(output->to, message);
	if (output->delivery == MCP_FETCH && message) {
		free(fetch_id);
		fetch_id = xstrdup(field_text(message, "id"));
	} else if (output->delivery == MCP_FORWARD) {
		hash = hash_bytes(output->data, output->length);
		require(strlist_has(&received[output->to == MCP_CLIENT ? MCP_SERVER : MCP_CLIENT],
				    hash.hex));
	}
}

static void take_reports(void)
{
	scoped_buffer body = { 0 };
	struct mcp_report report;

	while (mcp_rig_receive(&rig, &report, &body)) {
		if (report.kind == MCP_ASK && !*report.refusal) {
			struct question *question = array_push(questions, question_count);

			question->id = report.question;
			question->tool = xstrdup(report.tool);
			question->body = json_loadb(body.data, body.length, JSON_ALLOW_NUL, NULL);
		}
		schema_free(mcp_report_schema(), &report);
	}
}

static void send_message(struct mcp_channel *channel, int step, struct bytes line)
{
	const enum mcp_side from = step == 'c' || step == 'C' ? MCP_CLIENT : MCP_SERVER;
	scoped_buffer message = { 0 }, end = { 0 };
	struct digest hash;

	for (size_t i = 0; i < line.length; i++)
		if (line.data[i] == '@' && fetch_id)
			buffer_add_text(&message, fetch_id);
		else
			buffer_add_byte(&message, line.data[i]);
	hash = hash_bytes(buffer_text(&message), message.length);
	strlist_add(&received[from], hash.hex);
	inputs++;
	if (step == 'c' || step == 's') {
		mcp_channel_take(channel, from, &message);
		return;
	}
	buffer_add(&end, buffer_text(&message) + message.length / 2,
		   message.length - message.length / 2);
	buffer_truncate(&message, message.length / 2);
	mcp_channel_refuse(channel, from, "is too long", &message, &end);
}

static void decide(bool allows)
{
	struct question *question = &questions[answered++];

	question->is_allowed = is_allowing = allows;
	mcp_rig_decide(&rig, question->id, allows ? NULL : "No");
	is_allowing = false;
}

static size_t held(const struct mcp_channel *channel)
{
	return mcp_channel_held(channel, MCP_CLIENT) + mcp_channel_held(channel, MCP_SERVER);
}

static void clean_up(struct mcp_filter *filter)
{
	for (size_t i = 0; i < CHANNELS; i++)
		mcp_channel_close(channels[i]);
	mcp_filter_release(filter);
	take_reports();
	require(!rig.service.mcp_questions.count && !rig.service.mcp_held_bytes);
	array_foreach(struct question, question, questions, question_count) {
		free(question->tool);
		json_decref(question->body);
	}
	free(questions);
	free(fetch_id);
	questions = NULL;
	fetch_id = NULL;
	question_count = answered = inputs = outputs = 0;
	strlist_free(&received[MCP_CLIENT]);
	strlist_free(&received[MCP_SERVER]);
}

void fuzz_one(struct bytes input)
{
	const enum mcp_topology topology = take_byte(&input) % (MCP_STATELESS + 1);
	struct mcp_filter *filter = mcp_filter_new(&rig.service, "server", "0", topology);
	size_t at = 0;

	for (size_t i = 0; i < CHANNELS; i++)
		channels[i] = mcp_channel_open(filter, i + 1, on_output, NULL);
	while (input.length) {
		struct bytes line = take_line(&input);
		const char step = (char)take_byte(&line);

		if (is_one_of(step, "csCS")) {
			send_message(channels[at], step, line);
		} else if (is_one_of(step, "yn") && answered < question_count) {
			decide(step == 'y');
		} else if (step == 'o' && topology != MCP_STREAM) {
			at = (at + 1) % CHANNELS;
		} else if (step == 'x') {
			inputs -= held(channels[at]);
			mcp_channel_close(channels[at]);
			channels[at] = mcp_channel_open(filter, at + 1, on_output, NULL);
		}
		take_reports();
		require(inputs == outputs + held(channels[0]) + held(channels[1]));
	}
	clean_up(filter);
}
