#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "tests/unit/unit.h"

static struct frame frame_of(const char *json)
{
	return (struct frame){ FRAME_MESSAGE, json, strlen(json) };
}

static void assert_queued(struct wire *wire, const char *json)
{
	scoped_free char *line = xasprintf("%s\n", json);
	struct frame frame;

	buffer_add(&wire->in, wire->out.data, wire->out.length);
	assert_int_equal(wire_next(wire, &frame), 1);
	assert_string_equal(frame.data, line);
}

/* A client may meet a supervisor of another release, so this JSON must not change. */
TEST(requests_keep_their_json)
{
	static const char *const samples[] = {
		"{\"op\":\"attach\",\"columns\":80,\"rows\":24}",
		"{\"op\":\"exec\",\"terminal\":false,\"columns\":0,\"rows\":0,\"argv\":[\"ls\"]}",
		"{\"op\":\"close\",\"stream\":0}",
		"{\"op\":\"signal\",\"signal\":2}",
		"{\"op\":\"pending\"}",
		"{\"op\":\"answer\",\"prompt\":7,\"verdict\":\"allow\",\"scope\":\"line\"}",
		"{\"op\":\"record\",\"type\":\"notice\",\"fields\":{\"message\":\"x\"}}",
		"{\"op\":\"unpublish\",\"port\":8080}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		const struct frame frame = frame_of(samples[i]);
		scoped_ipc_request request = ipc_read_request(&frame);
		scoped_wire wire = WIRE_INIT;

		ipc_add_request(&wire, &request);
		assert_queued(&wire, samples[i]);
	}
}

TEST(notices_keep_their_json)
{
	static const char *const samples[] = {
		"{\"notice\":\"attached\",\"session\":\"ab\",\"terminal\":true}",
		"{\"notice\":\"size\",\"columns\":80,\"rows\":24,\"leader\":false}",
		"{\"notice\":\"missed\",\"from\":0,\"to\":9}",
		"{\"notice\":\"usage\",\"cpu_ms\":1,\"memory\":2,\"processes\":3}",
		"{\"notice\":\"exit\",\"status\":0}",
		"{\"notice\":\"end\",\"status\":1,\"remove\":true,\"hash\":\"ab\",\"cause\":\"x\"}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		const struct frame frame = frame_of(samples[i]);
		scoped_ipc_notice notice = ipc_read_notice(&frame);
		scoped_wire wire = WIRE_INIT;

		ipc_add_notice(&wire, &notice);
		assert_queued(&wire, samples[i]);
	}
}

TEST(unknown_names_fail_closed)
{
	const struct frame other = frame_of("{\"op\":\"fly\"}"), damaged = frame_of("{\"op\":");
	const struct frame odd =
		frame_of("{\"op\":\"answer\",\"verdict\":\"yes\",\"scope\":\"ever\"}");
	scoped_ipc_request request = ipc_read_request(&odd);

	assert_int_equal(request.answer.verdict, ANSWER_DENY);
	assert_int_equal(request.answer.scope, ANSWER_ONCE);
	assert_int_equal(ipc_read_request(&other).type, REQUEST_NONE);
	assert_int_equal(ipc_read_request(&damaged).type, REQUEST_NONE);
}

RUN(CASE(requests_keep_their_json), CASE(notices_keep_their_json), CASE(unknown_names_fail_closed))
