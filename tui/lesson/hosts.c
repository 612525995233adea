#include "tui/lesson/hosts.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <fnmatch.h>
#include <sched.h>

#include "core/sandbox/loopback.h"
#include "core/sandbox/namespaces.h"

#define ADDRESS "127.0.0.1"
#define PORT 8080
#define HEADERS_BYTES_MAX (64 << 10)
#define BODY_BYTES_MAX (1 << 20)

static int check_page(const struct node *page, struct error *err)
{
	if (*page->key != '/')
		return node_error(page, err, "a path starts with /, and '%s' does not", page->key);
	if (page->kind != NODE_MAP)
		return node_expect(page, NODE_SCALAR, err);
	if (node_expect_keys(page, NAMES("status", "text"), err) < 0 ||
	    lesson_require(page, NAMES("text"), err) < 0)
		return -1;
	return lesson_check_number(page, "status", 200, 599, err);
}

int hosts_check(const struct lesson *lesson, struct error *err)
{
	const struct node *hosts = lesson_get(lesson, "hosts");

	if (hosts && node_expect(hosts, NODE_MAP, err) < 0)
		return -1;
	node_foreach(host, hosts) {
		if (host->key[strspn(host->key, "abcdefghijklmnopqrstuvwxyz0123456789-.")] ||
		    *host->key == '.' || strstr(host->key, "..") || !text_ends(host->key, ".test"))
			return node_error(
				host, err,
				"a mock host is a name in lower case that ends with .test");
		if (node_expect(host, NODE_MAP, err) < 0)
			return -1;
		node_foreach(page, host)
			if (check_page(page, err) < 0)
				return -1;
	}
	return 0;
}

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

static void count_request(const struct hosts *hosts, struct evhttp_request *request)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	size_t length = evbuffer_get_length(input);
	scoped_free char *body = xcalloc(length + 1, 1);
	scoped_buffer headers = { 0 };

	evbuffer_remove(input, body, length);
	for (size_t i = 0; i < length; i++)
		if (!body[i])
			body[i] = ' ';
	for (const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first;
	     header; header = header->next.tqe_next)
		buffer_printf(&headers, "%s: %s\n", header->key, header->value);
	facts_count_request(hosts->facts,
			    NAMES(evhttp_request_get_host(request), method_of(request),
				  evhttp_request_get_uri(request), buffer_text(&headers), body));
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct hosts *hosts = context;

	count_request(hosts, request);
	node_foreach(page, node_get(hosts->pages, evhttp_request_get_host(request))) {
		const char *text = page->text ? page->text : lesson_text(page, "text");

		if (fnmatch(page->key, evhttp_request_get_uri(request), 0) != 0)
			continue;
		evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
		evhttp_send_reply(request, lesson_number(page, "status", HTTP_OK), NULL, NULL);
		return;
	}
	evhttp_send_reply(request, HTTP_NOTFOUND, NULL, NULL);
}

int hosts_open(struct hosts *hosts, const struct lesson *lesson, struct lesson_facts *facts,
	       struct event_base *loop, struct error *err)
{
	*hosts = (struct hosts){ .pages = lesson_get(lesson, "hosts"), .facts = facts };
	if (namespaces_enter(CLONE_NEWNET, err) < 0 || loopback_raise(err) < 0)
		return error_wrap(err, "set up the lesson's offline network");
	hosts->server = evhttp_new(loop);
	if (!hosts->server || evhttp_bind_socket(hosts->server, ADDRESS, PORT) < 0)
		return error_errno(err, "start the lesson's mock hosts");
	evhttp_set_max_headers_size(hosts->server, HEADERS_BYTES_MAX);
	evhttp_set_max_body_size(hosts->server, BODY_BYTES_MAX);
	evhttp_set_gencb(hosts->server, on_request, hosts);
	return 0;
}

void hosts_close(struct hosts *hosts)
{
	if (hosts->server)
		evhttp_free(hosts->server);
}
