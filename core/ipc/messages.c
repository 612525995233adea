#include "core/ipc/messages.h"

#include "core/ipc/wire.h"

/* The key that says what a JSON object is. The first two hold the name of its row. */
#define REQUEST_KEY "op"
#define NOTICE_KEY "notice"
#define REPLY_KEY "reply"

const char *const answer_verdict_names[] = { "deny", "allow", "mask", NULL };
const char *const answer_scope_names[] = { "once", "session", "always", "line", NULL };

IPC_PAYLOADS(SCHEMA_DEFINE)

struct message_row {
	const char *name;
	const struct schema *(*payload)(void); /* NULL if the message has no fields. */
};

#define ROW_WITH(TYPE, name, payload) { #name, payload##_schema },
#define ROW_BARE(TYPE, name) { #name, NULL },

/* These are indexed by type. */
static const struct message_row requests[] = { { "", NULL }, IPC_REQUESTS(ROW_WITH, ROW_BARE) };
static const struct message_row notices[] = { { "", NULL }, IPC_NOTICES(ROW_WITH, ROW_BARE) };

/* All members of a union have the same address, so any of them locates the payload. */
#define REQUEST_PAYLOAD(request) (&(request)->attach)
#define NOTICE_PAYLOAD(notice) (&(notice)->progress)

static void add_object(struct wire *wire, const json_t *object)
{
	scoped_buffer line = { 0 };

	json_add_line(&line, object);
	wire_add(wire, FRAME_MESSAGE, line.data, line.length);
}

static void add_message(struct wire *wire, const char *key, const struct message_row *row,
			const void *payload)
{
	scoped_json *object = json_pack("{ss}", key, row->name);

	if (row->payload)
		schema_to_json(row->payload(), payload, object);
	add_object(wire, object);
}

void ipc_add_request(struct wire *wire, const struct ipc_request *request)
{
	add_message(wire, REQUEST_KEY, &requests[request->type], REQUEST_PAYLOAD(request));
}

void ipc_add_notice(struct wire *wire, const struct ipc_notice *notice)
{
	add_message(wire, NOTICE_KEY, &notices[notice->type], NOTICE_PAYLOAD(notice));
}

void ipc_add_reply(struct wire *wire, const struct ipc_reply *reply)
{
	scoped_json *object = json_pack("{sb}", REPLY_KEY, true);

	add_object(wire, schema_to_json(ipc_reply_schema(), reply, object));
}

static json_t *parse(const struct frame *frame)
{
	return frame->type == FRAME_MESSAGE ? json_parse_line(frame->data, frame->length) : NULL;
}

/* Fills in the payload and returns the index of the message's row, which is 0 if it has none. */
static size_t read_message(const struct frame *frame, const char *key,
			   const struct message_row *rows, size_t count, void *payload)
{
	scoped_json *object = parse(frame);
	size_t type = count - 1;

	while (type && !field_is(object, key, rows[type].name))
		type--;
	if (rows[type].payload)
		schema_from_json(rows[type].payload(), payload, object);
	return type;
}

struct ipc_request ipc_read_request(const struct frame *frame)
{
	struct ipc_request request = { 0 };

	request.type = read_message(frame, REQUEST_KEY, requests, ARRAY_SIZE(requests),
				    REQUEST_PAYLOAD(&request));
	return request;
}

struct ipc_notice ipc_read_notice(const struct frame *frame)
{
	struct ipc_notice notice = { 0 };

	notice.type = read_message(frame, NOTICE_KEY, notices, ARRAY_SIZE(notices),
				   NOTICE_PAYLOAD(&notice));
	return notice;
}

struct ipc_reply ipc_read_reply(const struct frame *frame)
{
	scoped_json *object = parse(frame);
	struct ipc_reply reply;

	schema_from_json(ipc_reply_schema(), &reply, object);
	return reply;
}

struct ipc_notice ipc_notice_take(struct ipc_notice *notice)
{
	const struct ipc_notice taken = *notice;

	notice->type = NOTICE_NONE;
	return taken;
}

void ipc_request_free(struct ipc_request *request)
{
	if (requests[request->type].payload)
		schema_free(requests[request->type].payload(), REQUEST_PAYLOAD(request));
	request->type = REQUEST_NONE;
}

void ipc_notice_free(struct ipc_notice *notice)
{
	if (notices[notice->type].payload)
		schema_free(notices[notice->type].payload(), NOTICE_PAYLOAD(notice));
	notice->type = NOTICE_NONE;
}

void ipc_reply_free(struct ipc_reply *reply)
{
	schema_free(ipc_reply_schema(), reply);
}
