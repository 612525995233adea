#include "core/detect/capabilities.h"

#include "core/policy/rule.h"
#include "core/util/path.h"

#define USED_SHOWN_MAX 12
#define CAPABILITIES_MAX 4096
#define TEXT_SHOWN_MAX 200
#define FORWARDED_FORMAT "localhost:%s (forward)"

const char *const capability_names[] = { "commands", "paths", "hosts", "tools", "credentials" };
static const enum action_type sections[] = { ACTION_EXEC, ACTION_WRITE, ACTION_CONNECT, ACTION_MCP,
					     ACTION_SIGN };
static const char *const anything[] = { "any command", "any write in the workspace", "any host",
					"any MCP tool", "any use of an ssh key" };

/* Finds or adds a capability, and frees `text`. */
static struct capability *grant(struct capabilities *all, enum capability_kind kind, char *text)
{
	scoped_free char *granted =
		all->count < CAPABILITIES_MAX ? text : (free(text), xstrdup("other grants"));
	scoped_free char *key = xasprintf("%d %s", kind, granted);
	struct capability *found = table_get(&all->index, key);

	if (!found) {
		found = *array_push(all->items, all->count) = xcalloc(1, sizeof(*found));
		*found = (struct capability){ kind, .granted = xstrdup(granted) };
		table_put(&all->index, key, found);
	}
	return found;
}

static void use(struct capability *capability, const char *what)
{
	capability->uses++;
	if (strlist_has(&capability->used, what))
		return;
	if (capability->used.count < USED_SHOWN_MAX)
		strlist_add(&capability->used, what);
	else
		capability->has_more = true;
}

static void add_policy(struct capabilities *all, const json_t *layers, enum capability_kind kind)
{
	bool allows_all = false;

	for (size_t i = 0; i < json_array_size(layers); i++) {
		const json_t *layer = json_array_get(layers, i),
			     *section = json_object_get(layer, section_names[sections[kind]]);
		const json_t *rules =
			field_flag(layer, "untrusted") ? NULL : json_object_get(section, "allow");

		if (*field_text(section, "default") &&
		    (!field_flag(layer, "untrusted") || allows_all))
			allows_all = field_is(section, "default", "allow");
		for (size_t j = 0; j < json_array_size(rules); j++)
			grant(all, kind, xstrdup(field_text(json_array_get(rules, j), "match")));
	}
	if (allows_all)
		grant(all, kind, xstrdup(anything[kind]));
}

/* Finds or adds the capability of a mount or of a grant. */
static struct capability *grant_named(struct capabilities *all, const char *kind, const char *what)
{
	const char *in_home = all->home && *all->home ? path_beneath(what, all->home) : NULL;
	struct capability *found;

	if (strcmp(kind, "forward") == 0)
		return grant(all, CAPABILITY_HOSTS, xasprintf(FORWARDED_FORMAT, what));
	found = grant(all, strcmp(kind, "socket") == 0 ? CAPABILITY_HOSTS : CAPABILITY_PATHS,
		      xasprintf("%s%s (%s)", in_home ? "~/" : "", in_home ?: what, kind));
	found->place = found->place ?: xstrdup(what);
	return found;
}

static void add_start(struct capabilities *all, const struct start_event *start)
{
	free(all->home);
	all->home = xstrdup(start->home);
	free(all->workspace);
	all->workspace = xstrdup(start->workspace);
	for (enum capability_kind kind = 0; kind < CAPABILITY_KINDS; kind++)
		add_policy(all, json_object_get(start->policy, "layers"), kind);
	array_foreach(const struct start_grant, given, start->grants.items, start->grants.count) {
		struct capability *mount;

		if (text_equal(given->kind, "credential")) {
			grant(all, CAPABILITY_CREDENTIALS, xstrdup(given->what));
			continue;
		}
		mount = grant_named(all, given->kind, given->what);
		if (*given->warning && !mount->warning)
			mount->warning = xstrdup(given->warning);
	}
}

static void use_mount(const struct capabilities *all, const char *path)
{
	struct capability *nearest = NULL;

	for (size_t i = 0; *path == '/' && i < all->count; i++)
		if (all->items[i]->place && path_beneath(path, all->items[i]->place))
			nearest = all->items[i];
	if (nearest)
		use(nearest, path_base(path));
}

static void use_part(const struct capabilities *all, const struct write_action *write)
{
	scoped_free char *joined = xasprintf("%s/%s", all->workspace ?: "", write->path);
	scoped_free char *path = path_normalise(joined);

	use_mount(all, path);
}

static char *granted_by(const struct journal_event *event, enum capability_kind kind)
{
	if (event->decision.by == BY_RULE)
		return xstrdup(event->decision.rule);
	if (event->decision.by == BY_APPROVER)
		return xstrdup("the approver");
	if (event->decision.by == BY_COVER)
		return xstrdup("whatever an allowed command runs");
	return xstrdup(event->decision.by == BY_USER	     ? "your answers"
		       : event->decision.by == BY_UNATTENDED ? "--ask allow"
							     : anything[kind]);
}

/* The capability of a port that a grant or a rule names, if the connection is to one, or NULL. */
static struct capability *granted_port(const struct capabilities *all,
				       const struct journal_event *event)
{
	scoped_free char *port = xasprintf("%d", event->action.net.port);
	scoped_free char *key = xasprintf("%d " FORWARDED_FORMAT, CAPABILITY_HOSTS, port);

	scoped_free char *rule = xasprintf("%d localhost:%s", CAPABILITY_HOSTS, port);

	if (!text_equal(event->decision.rule, "network.forward"))
		return NULL;
	return table_get(&all->index, key) ?: table_get(&all->index, rule);
}

static void use_host(struct capabilities *all, const struct journal_event *event)
{
	const struct http_event *http = journal_event_http(event);
	scoped_free char *host = xasprintf("%s:%d", event->action.net.host, event->action.net.port);

	if (!http->credentials.count && *http->credential)
		use(grant(all, CAPABILITY_CREDENTIALS, xstrdup(http->credential)), host);
	for (size_t i = 0; i < http->credentials.count; i++)
		use(grant(all, CAPABILITY_CREDENTIALS, xstrdup(http->credentials.items[i])), host);
	if (event->action.type == ACTION_CONNECT || event->decision.by != BY_COVER)
		use(granted_port(all, event)
			    ?: grant(all, CAPABILITY_HOSTS, granted_by(event, CAPABILITY_HOSTS)),
		    host);
}

static void use_key(struct capabilities *all, const struct journal_event *event)
{
	const struct sign_action *sign = &event->action.sign;
	scoped_buffer subject = { 0 };

	action_add_subject(&subject, &event->action);
	use(grant(all, CAPABILITY_CREDENTIALS, granted_by(event, CAPABILITY_CREDENTIALS)),
	    subject.data);
	use(grant(all, CAPABILITY_CREDENTIALS,
		  xasprintf("ssh key %s", *sign->key_name ? sign->key_name : sign->key)),
	    subject.data);
}

static void use_tool(struct capabilities *all, const struct journal_event *event)
{
	scoped_buffer subject = { 0 };

	action_add_subject(&subject, &event->action);
	buffer_truncate(&subject, TEXT_SHOWN_MAX);
	use(grant(all, CAPABILITY_TOOLS, granted_by(event, CAPABILITY_TOOLS)), subject.data);
}

static void add_use(struct capabilities *all, const struct journal_event *event)
{
	const struct exec_action *exec = &event->action.exec;
	const struct write_action *write = &event->action.write;
	scoped_free char *top = NULL;
	const char *inner;

	switch (event->action.type) {
	case ACTION_EXEC:
		use_mount(all, exec->real_path ?: exec->path);
		if (exec->role == ROLE_COMMAND)
			use(grant(all, CAPABILITY_COMMANDS, granted_by(event, CAPABILITY_COMMANDS)),
			    path_base(exec->path));
		break;
	case ACTION_WRITE:
		use_mount(all, write->path);
		inner = write_inner_path(write, write->path);
		top = xstrndup(write->path,
			       (size_t)(inner - write->path) + strcspn(inner, "/") + 1);
		if (write->part && write->op != OP_READ)
			use_part(all, write);
		if (*write->path != '/' && write->op != OP_READ)
			use(grant(all, CAPABILITY_PATHS, granted_by(event, CAPABILITY_PATHS)), top);
		break;
	case ACTION_SIGN:
		use_key(all, event);
		break;
	case ACTION_MCP:
		use_tool(all, event);
		break;
	case ACTION_CONNECT:
	case ACTION_HTTP:
		use_host(all, event);
		break;
	}
}

/* Inserts an event into the riskiest, after those of equal risk. A repeated text is ignored. */
static void rank(struct capabilities *all, const struct rated_event *rated)
{
	size_t place = 0;

	for (; place < all->riskiest_count &&
	       risk_score(all->riskiest[place].risk) >= risk_score(rated->risk);
	     place++)
		if (text_equal(all->riskiest[place].text, rated->text))
			return;
	if (place == RISKIEST_MAX)
		return;
	if (all->riskiest_count == RISKIEST_MAX)
		free(all->riskiest[--all->riskiest_count].text);
	memmove(all->riskiest + place + 1, all->riskiest + place,
		(all->riskiest_count++ - place) * sizeof(*rated));
	all->riskiest[place] =
		(struct rated_event){ rated->seq, xstrdup(rated->text), rated->risk };
}

/* Ranks a way in which a profile or the user has widened the jail. */
static void rank_widening(struct capabilities *all, int64_t seq, const char *kind, const char *what)
{
	static const struct {
		const char *kind;
		struct rating impact;
	} impacts[] = {
		{ "read", { 2, "what is read can be sent" } },
		{ "device", { 3, "its driver is exposed to the jail" } },
		{ "forward", { 4, "it reaches a server of the host, with no inspection" } },
		{ "socket", { 4, "it reaches a server of the host, with no inspection" } },
		{ "reveal", { 4, "the jail has the secrets in it" } },
	};
	const struct capability *capability = grant_named(all, kind, what);
	struct rated_event rated = { seq, capability->granted,
				     .risk = { 2, 1, "the jail has it at any time",
					       "it is unknown" } };

	for (size_t i = 0; i < ARRAY_SIZE(impacts); i++) {
		if (!text_equal(kind, impacts[i].kind))
			continue;
		rated.risk.impact = impacts[i].impact.level;
		rated.risk.impact_why = impacts[i].impact.why;
	}
	if (capability->warning)
		rated.risk = (struct risk){ 3, 5, "no rule applies to what is sent there",
					    "it gives control of the host" };
	rank(all, &rated);
}

static void add_widening(struct capabilities *all, const struct journal_event *event,
			 const struct timeline *timeline)
{
	if (event->type == EVENT_GRANT)
		rank_widening(all, event->seq, event->grant.kind, event->grant.what);
	if (event->type == EVENT_SOCKET && !event->socket.error) {
		const struct execution *exec = timeline_execution(timeline, event->socket.command);
		const char *line = exec ? exec->line : "";
		scoped_free char *program = xstrndup(line, strcspn(line, " "));

		use(grant_named(all, "socket", event->socket.path), program);
	}
	for (size_t i = 0; event->type == EVENT_START && i < event->start.grants.count; i++) {
		const struct start_grant *passed = &event->start.grants.items[i];

		if (text_equal(passed->kind, "socket") || text_equal(passed->kind, "device"))
			rank_widening(all, event->seq, passed->kind, passed->what);
	}
}

static void add_event(struct capabilities *all, const struct journal_event *event,
		      const struct timeline *timeline, rated_fn *each, void *context)
{
	struct rated_event rated = { .seq = event->seq };
	scoped_buffer text = { 0 };

	if (event->type == EVENT_START)
		add_start(all, &event->start);
	add_widening(all, event, timeline);
	if (!journal_event_is_action(event))
		return;
	if (event->decision.verdict == RECORDED_ALLOW)
		add_use(all, event);
	action_add_phrase(&text, &event->action);
	buffer_truncate(&text, TEXT_SHOWN_MAX);
	rated.text = text.data;
	rated.risk = risk_of(event, timeline);
	rank(all, &rated);
	if (each)
		each(context, &rated);
}

int capabilities_read(struct capabilities *all, int session_dir, const struct timeline *timeline,
		      rated_fn *each, void *context, struct error *err)
{
	scoped_journal_walk walk = journal_walk(session_dir, err);

	array_foreach(const struct raised_alert, alert, timeline->alerts, timeline->alert_count)
		rank(all,
		     &(struct rated_event){ alert->seq, alert->message, risk_of_alert(alert) });
	while (journal_step(&walk))
		add_event(all, walk.event, timeline, each, context);
	return walk.result;
}

void capability_add_use(struct buffer *out, const struct capability *capability)
{
	if (!capability->uses)
		buffer_add_text(out, capability->place ? "no use seen" : "not used");
	else
		buffer_printf(out, "%ju time%s:", (uintmax_t)capability->uses,
			      plural(capability->uses));
	for (size_t i = 0; i < capability->used.count; i++)
		buffer_printf(out, "%s %s", i ? "," : "", capability->used.items[i]);
	buffer_add_text(out, capability->has_more ? ", and more" : "");
	if (capability->warning)
		buffer_printf(out, "; warning: it %s", capability->warning);
}

void capabilities_free(struct capabilities *all)
{
	for (size_t i = 0; i < all->count; i++) {
		free(all->items[i]->granted);
		free(all->items[i]->place);
		free(all->items[i]->warning);
		strlist_free(&all->items[i]->used);
		free(all->items[i]);
	}
	for (size_t i = 0; i < all->riskiest_count; i++)
		free(all->riskiest[i].text);
	free(all->items);
	free(all->workspace);
	free(all->home);
	table_free(&all->index, NULL);
}
