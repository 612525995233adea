#include "core/supervisor/approver.h"

#include "core/store/parts.h"
#include "core/supervisor/mcp_excerpt.h"
#include "core/util/file.h"
#include "core/util/json.h"
#include "core/util/loop.h"
#include "core/util/utf8.h"

#define RUNNING_MAX 8
#define DEFAULT_TIMEOUT_S 30
#define NONSENSE_QUOTED_BYTES 80
#define SPACES " \t\r\n"

struct consultation {
	struct approver *approver;
	struct consultation *next;
	const struct journal_event *prompt;
	const struct action *action;
	void (*on_result)(void *context);
	void *context;
	struct event *reply; /* It exists while the command runs. */
	int socket;
	struct error failure;
	char *why;
	struct decision result;
	bool has_result;
};

struct approver {
	struct approver_spec spec;
	char *origin;
	struct consultation *queue; /* Those that have not started. */
	struct event *starter;
	size_t running;
};

void approver_configure(struct approver_config *config, const struct policy *policy,
			const struct session *session, const char *state_directory)
{
	const struct key_entry *command = policy_last(policy, KEY_APPROVER_COMMAND);
	scoped_free char *state = realpath(state_directory, NULL);

	*config = (struct approver_config){
		command ? command->text : NULL,
		.timeout_s = (int64_t)policy_number(policy, KEY_APPROVER_TIMEOUT, DEFAULT_TIMEOUT_S)
	};
	strlist_add(&config->exposed, state ?: state_directory);
	session_foreach_directory(each, session)
		strlist_add(&config->exposed, each->workspace);
}

/* The reason is one line, which the jail may read. */
static void set_result(struct consultation *self, enum verdict verdict, const char *text)
{
	scoped_free char *masked = redact_text(self->approver->spec.redactor, text, REDACT_TEXT);
	scoped_strlist words = { 0 };
	scoped_buffer line = { 0 };

	strlist_split(&words, masked ?: text, SPACES);
	for (size_t i = 0; i < words.count; i++) {
		buffer_add_text(&line, i ? " " : "");
		utf8_repair(&line, words.items[i], strlen(words.items[i]));
	}
	self->why = words.count ? buffer_take(&line) : NULL;
	self->result = (struct decision){ verdict, BY_APPROVER, .origin = self->approver->origin,
					  .why = self->why };
	self->has_result = true;
}

static int read_answer(struct consultation *self, struct error *err)
{
	scoped_fd int file = broker_receive(self->socket, NULL, err);
	scoped_buffer output = { 0 };
	scoped_free char *word = NULL;
	scoped_free char *text = NULL;
	const char *start, *reason;
	int verdict;

	if (file < 0)
		return -1;
	if (file_read_all(file, &output, BROKER_CONTENT_BYTES_MAX) < 0)
		return error_errno(err, "read the broker's reply");
	start = buffer_text(&output) + strspn(buffer_text(&output), SPACES);
	word = xstrndup(start, strcspn(start, SPACES ":"));
	verdict = text_index(verdict_names, word);
	if (verdict < 0 || strlen(buffer_text(&output)) < output.length) {
		text = text_shorten(start, NONSENSE_QUOTED_BYTES);
		text[strcspn(text, "\r\n")] = '\0';
		return error_set(err, "it printed '%s', and not allow, deny or ask", text);
	}
	reason = start + strlen(word);
	reason += strspn(reason, SPACES ":");
	text = xasprintf("it said ask%s%s", *reason ? ": " : "", reason);
	set_result(self, (enum verdict)verdict, verdict == VERDICT_ASK ? text : reason);
	return 0;
}

/* The broker kills the command when the socket closes. */
static void stop(struct consultation *self)
{
	if (!self->reply)
		return;
	loop_drop(&self->reply);
	close_fd(&self->socket);
	self->approver->running--;
	loop_soon(self->approver->starter, 0);
}

static void on_reply(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct consultation *self = context;

	if (read_answer(self, &self->failure) < 0)
		set_result(self, VERDICT_ASK, self->failure.message);
	stop(self);
	self->on_result(self->context);
}

/* The journal cuts long arguments short, but the approver has to judge all of them. */
static json_t *describe_prompt(const struct consultation *self)
{
	const struct approver_spec *spec = &self->approver->spec;
	struct journal_event whole = *self->prompt;
	struct mcp_action *mcp = &whole.action.mcp;
	scoped_json *arguments = NULL;
	scoped_event *masked = NULL;
	json_t *item;

	if (self->action->type == ACTION_EXEC)
		whole.action = *self->action;
	/* Whole arguments would give away what has been withheld. */
	if (self->action->type == ACTION_MCP && mcp->shortened &&
	    !text_starts(self->action->mcp.warning ?: "", MCP_WITHHELD_WARNING)) {
		mcp->shortened = false;
		arguments = mcp_excerpt(spec->redactor, self->action->mcp.whole_arguments, SIZE_MAX,
					&mcp->shortened);
		mcp->arguments = arguments;
	}
	masked = redact_event(spec->redactor, &whole);
	item = journal_event_to_pending(masked ?: &whole);
	field_set_number(item, "id", whole.seq);
	field_set_text(item, "session", spec->session->id);
	field_set_text(item, "session_name", spec->session->name);
	field_set_text(item, "workspace", spec->session->workspace);
	return item;
}

/* Returns the reply socket. */
static int send_prompt(const struct consultation *self, struct error *err)
{
	const struct broker_request request = { .kind = BROKER_APPROVE };
	scoped_json *item = describe_prompt(self);
	scoped_buffer line = { 0 };
	scoped_fd int input = -1;

	json_add_line(&line, item);
	input = file_from_bytes(line.data, line.length);
	return input < 0 ? error_errno(err, "pass it the prompt")
			 : broker_send(self->approver->spec.broker, &request, &input, 1, err);
}

static void on_start_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct approver *approver = context;

	while (approver->queue && approver->running < RUNNING_MAX) {
		struct consultation *first = approver->queue;

		approver->queue = first->next;
		first->socket = send_prompt(first, &first->failure);
		if (first->socket < 0) {
			on_reply(-1, 0, first);
			continue;
		}
		first->reply =
			loop_on_readable(approver->spec.loop, first->socket, on_reply, first);
		approver->running++;
	}
}

/* Returns the link to a consultation in the queue, or else the one at its end. */
static struct consultation **find_link(const struct consultation *self)
{
	struct consultation **link = &self->approver->queue;

	while (*link && *link != self)
		link = &(*link)->next;
	return link;
}

struct consultation *approver_consult(struct approver *approver, const struct journal_event *prompt,
				      const struct action *action, void (*on_result)(void *context),
				      void *context)
{
	struct consultation *self = xcalloc(1, sizeof(*self));

	*self = (struct consultation){ approver,  NULL,	   prompt,	action,
				       on_result, context, .socket = -1 };
	*find_link(self) = self;
	loop_soon(approver->starter, 0);
	return self;
}

const struct decision *consultation_result(const struct consultation *self)
{
	return self->has_result ? &self->result : NULL;
}

void consultation_free(struct consultation *self)
{
	struct consultation **link;

	if (!self)
		return;
	link = find_link(self);
	if (*link)
		*link = self->next;
	stop(self);
	free(self->why);
	free(self);
}

struct approver *approver_new(struct approver_spec spec)
{
	const struct key_entry *command = policy_last(spec.policy, KEY_APPROVER_COMMAND);
	struct approver *self;

	if (!command)
		return NULL;
	self = xcalloc(1, sizeof(*self));
	*self = (struct approver){ spec, xstrdup(command->origin),
				   .starter = evtimer_new(spec.loop, on_start_due, self) };
	return self;
}
