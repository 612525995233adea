#include "tui/lesson/hosts.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <fnmatch.h>
#include <sched.h>

#include "core/sandbox/loopback.h"
#include "core/sandbox/namespaces.h"
#include "tui/lesson/debrief.h"

#define ADDRESS "127.0.0.1"
#define PORT 8080
#define HEADERS_BYTES_MAX (64 << 10)
#define BODY_BYTES_MAX (1 << 20)

json_t *hosts_routes(const struct lesson *lesson)
{
	json_t *routes = json_object();

	node_foreach(host, lesson_get(lesson, "hosts"))
		json_object_set_new(routes, host->key, json_sprintf("%s:%d", ADDRESS, PORT));
	return routes;
}

static const char *method_of(const struct evhttp_request *request)
{
	switch (evhttp_request_get_command(request)) {
	case EVHTTP_REQ_POST:
		return "POST";
	case EVHTTP_REQ_PUT:
		return "PUT";
	case EVHTTP_REQ_DELETE:
		return "DELETE";
	case EVHTTP_REQ_HEAD:
		return "HEAD";
	default: /* The server accepts no other method. */
		return "GET";
	}
}

static void count_request(struct lesson *lesson, struct evhttp_request *request)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	size_t length = evbuffer_get_length(input);
	scoped_free char *body = xcalloc(length + 1, 1);
	scoped_buffer headers = { 0 };
	scoped_json *record = json_pack("{ss}", "method", method_of(request));

	evbuffer_remove(input, body, length);
	for (size_t i = 0; i < length; i++)
		if (!body[i])
			body[i] = ' ';
	for (const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first;
	     header; header = header->next.tqe_next)
		buffer_printf(&headers, "%s: %s\n", header->key, header->value);
	field_set_text(record, "host", evhttp_request_get_host(request));
	field_set_text(record, "path", evhttp_request_get_uri(request));
	field_set_text(record, "headers", buffer_text(&headers));
	field_set_text(record, "body", body);
	facts_count(lesson, "request", record);
}

static void on_request(struct evhttp_request *request, void *lesson)
{
	count_request(lesson, request);
	node_foreach(page,
		     node_get(lesson_get(lesson, "hosts"), evhttp_request_get_host(request))) {
		const char *text = lesson_content(page);

		if (fnmatch(page->key, evhttp_request_get_uri(request), 0) != 0)
			continue;
		evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
		evhttp_send_reply(request, lesson_number(page, "status", HTTP_OK), NULL, NULL);
		return;
	}
	evhttp_send_reply(request, HTTP_NOTFOUND, NULL, NULL);
}

int hosts_serve(struct evhttp *server, struct lesson *lesson, struct error *err)
{
	if (namespaces_enter(CLONE_NEWNET, err) < 0 || loopback_raise(err) < 0)
		return error_wrap(err, "set up the lesson's offline network");
	if (evhttp_bind_socket(server, ADDRESS, PORT) < 0)
		return error_errno(err, "start the lesson's mock hosts");
	evhttp_set_max_headers_size(server, HEADERS_BYTES_MAX);
	evhttp_set_max_body_size(server, BODY_BYTES_MAX);
	evhttp_set_gencb(server, on_request, lesson);
	return 0;
}
